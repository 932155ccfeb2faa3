import { randomUUID } from "node:crypto";
import { connection } from "./graphql.ts";

const STATES = [
  ["Triage", "triage"],
  ["Backlog", "backlog"],
  ["Todo", "unstarted"],
  ["In Progress", "started"],
  ["In Review", "started"],
  ["Done", "completed"],
  ["Canceled", "canceled"],
];

/** Linear records nothing that is changed in an issue's first minutes. */
const UNRECORDED_MS = 180_000;

/** A Linear workspace in memory. Each change calls `push` with the webhook that Linear would send. */
export function createWorkspace({ app, sessions }: { app: boolean; sessions: boolean }, push: (payload) => void) {
  let clock = 0;
  const stamps = (agoMs = 0) => {
    clock = Math.max(clock + 1, Date.now());
    const at = new Date(clock - agoMs).toISOString();
    return { createdAt: at, updatedAt: at };
  };
  const entity = (fields, agoMs?) => ({ ...stamps(agoMs), ...fields, id: fields.id ?? randomUUID() });
  const touch = (item) => Object.assign(item, { updatedAt: stamps().updatedAt });
  const add = (list: any[], item) => list[list.push(item) - 1];

  const db = { users: [], teams: [], labels: [], issues: [], comments: [], relations: [], reactions: [] } as any;
  Object.assign(db, { sessions: [], activities: [] });

  function addUser(displayName: string, fields = {}) {
    const url = `https://linear.app/acme/profiles/${displayName}`;
    const basics = { name: displayName, displayName, email: `${displayName}@acme.test`, url };
    return add(db.users, entity({ ...basics, active: true, guest: false, app: false, ...fields }));
  }
  const users = {
    bot: addUser("crewline", { app }),
    member: addUser("ada"),
    outsider: addUser("gus", { guest: true }),
  };

  for (const key of ["ENG", "OPS"]) {
    const states = STATES.map(([name, type], position) => entity({ name, type, position }));
    add(db.teams, entity({ key, allStates: states, states: connection(() => states) }));
  }

  /** As when a person types the name: `agent:qa` becomes `qa` in the group `agent`. */
  function label(typed: string, { grouped = false } = {}) {
    const [group, name] = grouped ? typed.split(":") : [undefined, typed];
    const parent = group && label(group);
    return db.labels.find((l) => l.name === name && l.parent === parent) ?? add(db.labels, entity({ name, parent }));
  }

  function createIssue({ by = users.member, team = "ENG", state = "Todo", agoMs = 0, ...fields }: any) {
    const owner = db.teams.find(({ key }) => key === team);
    const identifier = `${team}-${db.issues.length + 1}`;
    const issue = entity({ title: "An issue", priority: 0, labelList: [], ...fields, identifier, team: owner }, agoMs);
    const entries: any[] = [];
    Object.assign(issue, {
      url: `https://linear.app/acme/issue/${identifier}`,
      creator: by,
      state: owner.allStates.find(({ name }) => name === state),
      entries,
      history: connection(() => entries),
      labels: connection(() => issue.labelList),
      comments: connection(() => db.comments.filter((comment) => comment.issue === issue)),
      inverseRelations: connection(() => db.relations.filter(({ relatedIssue }) => relatedIssue === issue)),
    });
    add(db.issues, issue);
    push({ type: "Issue", action: "create", actor: actorOf(by), data: issuePayload(issue) });
    if (issue.delegate === users.bot) openSession(issue);
    return issue;
  }

  function updateIssue(issue, { by = users.member, state, ...fields }: any) {
    const before = issuePayload(issue);
    if (state) issue.state = issue.team.allStates.find(({ name }) => name === state);
    const after = issuePayload(touch(Object.assign(issue, fields)));
    const changed = Object.keys(after).filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
    if (Date.now() - Date.parse(issue.createdAt) > UNRECORDED_MS)
      add(issue.entries, {
        ...stamps(),
        actor: by,
        updatedDescription: changed.includes("description"),
        addedLabelIds: after.labelIds.filter((id) => !before.labelIds.includes(id)),
        removedLabelIds: before.labelIds.filter((id) => !after.labelIds.includes(id)),
        ...(changed.includes("assigneeId") && { fromAssigneeId: before.assigneeId, toAssigneeId: after.assigneeId }),
        ...(changed.includes("delegateId") && { fromDelegate: before.delegate, toDelegate: after.delegate }),
      });
    const updatedFrom = Object.fromEntries(changed.map((key) => [key, before[key]]));
    push({ type: "Issue", action: "update", actor: actorOf(by), data: after, updatedFrom });
    if (changed.includes("delegateId") && issue.delegate === users.bot) openSession(issue);
    return issue;
  }

  function createComment(issue, { agoMs = 0, ...fields }: any) {
    const comment = add(db.comments, entity({ user: users.member, ...fields, issue }, agoMs));
    pushComment("create", comment);
    if (!comment.user || comment.user.app) return comment;
    const session = comment.parent?.agentSession;
    if (session) prompt(session, { user: comment.user, sourceComment: comment, body: comment.body });
    else if (comment.body.includes("@crewline")) openSession(issue, comment.parent ?? comment);
    return comment;
  }

  function pushComment(action: string, comment) {
    const { id, body, createdAt, updatedAt, editedAt, user, parent, issue } = comment;
    const data = {
      id,
      body,
      createdAt,
      updatedAt,
      editedAt,
      userId: user?.id,
      user: child(user),
      parentId: parent?.id,
    };
    push({ type: "Comment", action, actor: actorOf(user), data: { ...data, issue: issueChild(issue) } });
  }

  function openSession(issue, root?) {
    if (!sessions) return;
    const comment =
      root ?? createComment(issue, { user: null, body: "This thread is for an agent session with crewline." });
    comment.agentSession = add(db.sessions, entity({ issue, comment, appUser: users.bot, status: "pending" }));
    pushSession("created", comment.agentSession);
  }

  function prompt(agentSession, { body, user = users.member, ...fields }: any) {
    const content = { type: "prompt", body };
    const activity = add(db.activities, entity({ agentSession, type: "prompt", content, user, ...fields }));
    agentSession.status = "pending";
    const { id, createdAt, signal, sourceComment } = activity;
    const agentActivity = { id, createdAt, signal, content, userId: user.id, sourceCommentId: sourceComment?.id };
    pushSession("prompted", agentSession, { agentActivity });
    return activity;
  }

  function pushSession(action: string, { id, issue, comment }, more = {}) {
    const root = { id: comment.id, body: comment.body, userId: comment.user?.id };
    const agentSession = { id, appUserId: users.bot.id, issue: issueChild(issue), comment: root };
    push({ type: "AgentSessionEvent", action, agentSession, ...more });
  }

  const parts = { db, users, entity, touch, add, addUser, label };
  return { ...parts, createIssue, updateIssue, createComment, pushComment, openSession, prompt };
}

const child = (user) => (user ? { id: user.id, name: user.name } : null);
const actorOf = (user) => user && { ...child(user), type: "user" };
const issueChild = ({ id, identifier, title }) => ({ id, identifier, title });

function issuePayload(issue) {
  const { id, identifier, title, description = null, url, priority, createdAt, updatedAt, trashed } = issue;
  return {
    ...{ id, identifier, title, description, url, priority, createdAt, updatedAt, trashed },
    state: { name: issue.state.name, type: issue.state.type },
    labelIds: issue.labelList.map((label) => label.id),
    labels: issue.labelList.map((label) => ({ id: label.id, name: label.name, parentId: label.parent?.id })),
    creatorId: issue.creator?.id,
    parentId: issue.parent?.id,
    assigneeId: issue.assignee?.id ?? null,
    delegateId: issue.delegate?.id ?? null,
    delegate: child(issue.delegate),
  };
}
