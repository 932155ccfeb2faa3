import { randomUUID } from "node:crypto";
import { connection, refusal } from "./graphql.ts";
import type { createWorkspace } from "./workspace.ts";

const UUID_V4 = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;

/** The queries and mutations that the bot's account can send. */
export function createResolvers(workspace: ReturnType<typeof createWorkspace>, url: string) {
  const { db, users, entity, touch, add } = workspace;
  const success = true;

  function find(list: any[], id: string | undefined) {
    if (id === undefined) return undefined;
    const found = list.find((item) => item.id === id || item.identifier === id);
    if (!found) throw refusal("Entity not found");
    return found;
  }

  function newId(list: any[], id: string) {
    if (!UUID_V4.test(id)) throw refusal("id must be a UUID");
    if (list.some((item) => item.id === id)) throw refusal("conflict on insert of Entity");
    return id;
  }

  const stateName = (team, id) => find(team.allStates, id)?.name;

  return {
    viewer: users.bot,
    organization: { id: "acme" },
    users: connection(() => db.users),
    teams: connection(() => db.teams),
    issueLabels: connection(() => db.labels),
    issues: connection(() => db.issues),
    comments: connection(() => db.comments),
    agentActivities: connection(() => db.activities),
    issue: ({ id }) => find(db.issues, id),
    agentSession({ id }) {
      const session = find(db.sessions, id);
      return Object.assign(session, { statusReads: (session.statusReads ?? 0) + 1 });
    },

    commentCreate({ input: { id, issueId, parentId, ...fields } }) {
      const parent = find(db.comments, parentId);
      if (parent?.parent) throw refusal("Parent comment must be a top level comment");
      if (fields.createAsUser && !users.bot.app) throw refusal("createAsUser is only for apps");
      const issue = find(db.issues, issueId);
      workspace.createComment(issue, { ...fields, id: newId(db.comments, id), user: users.bot, parent });
      return { success };
    },
    commentUpdate({ id, input }) {
      workspace.pushComment("update", touch(Object.assign(find(db.comments, id), input)));
      return { success };
    },
    commentUnresolve({ id }) {
      find(db.comments, id).resolvedAt = null;
      return { success };
    },
    reactionCreate({ input }) {
      add(db.reactions, { ...input, id: newId(db.reactions, input.id) });
      return { success };
    },
    agentActivityCreate({ input: { id, agentSessionId, content, ephemeral } }) {
      const agentSession = find(db.sessions, agentSessionId);
      if (agentSession.dismissedAt) throw refusal("The session was dismissed");
      const fields = { id: newId(db.activities, id), agentSession, content, type: content.type, ephemeral };
      const agentActivity = add(db.activities, entity({ ...fields, user: users.bot }));
      agentSession.status = content.type === "response" ? "complete" : "active";
      if (content.type === "response") {
        const copy = { user: users.bot, body: content.body, parent: agentSession.comment };
        agentActivity.sourceComment = workspace.createComment(agentSession.issue, copy);
      }
      return { agentActivity };
    },
    fileUpload({ size }) {
      if (size > 10 * 2 ** 20) throw refusal("The file is too large");
      const [id, headers] = [randomUUID(), [{ key: "x-goog-signed", value: "yes" }]];
      return { uploadFile: { uploadUrl: `${url}/store/${id}`, assetUrl: `${url}/uploads/${id}`, headers } };
    },
    issueLabelCreate({ input: { id, name, teamId } }) {
      if (db.labels.some((label) => label.name === name)) throw refusal("duplicate label name");
      add(db.labels, entity({ id: newId(db.labels, id), name, team: find(db.teams, teamId) }));
      return { success };
    },
    issueCreate({ input: { id, teamId, stateId, labelIds, parentId, ...fields } }) {
      const team = find(db.teams, teamId);
      workspace.createIssue({
        ...fields,
        id: newId(db.issues, id),
        by: users.bot,
        team: team.key,
        state: stateName(team, stateId),
        parent: find(db.issues, parentId),
        labelList: labelIds.map((id) => find(db.labels, id)),
      });
      return { success };
    },
    issueUpdate({ id, input: { stateId, addedLabelIds = [], removedLabelIds = [], ...fields } }) {
      const issue = find(db.issues, id);
      const kept = issue.labelList.filter(({ id }) => !removedLabelIds.includes(id));
      const labelList = [...new Set([...kept, ...addedLabelIds.map((id) => find(db.labels, id))])];
      workspace.updateIssue(issue, { ...fields, by: users.bot, labelList, state: stateName(issue.team, stateId) });
      return { issue };
    },
    issueRelationCreate({ input: { id, type, issueId, relatedIssueId } }) {
      const [issue, relatedIssue] = [find(db.issues, issueId), find(db.issues, relatedIssueId)];
      add(db.relations, entity({ id: newId(db.relations, id), type, issue, relatedIssue }));
      return { success };
    },
  };
}
