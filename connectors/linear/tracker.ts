import { idOf, type Source, type ThreadRef } from "../../core/refs.ts";
import type { ThreadState } from "../../core/words.ts";
import type { Tracker } from "../connector.ts";
import type { ThreadSnapshot } from "../events.ts";
import type { Dialect } from "../markdown/dialect.ts";
import { renderMarkdown } from "../markdown/render.ts";
import { PlatformError } from "../platform-error.ts";
import { clientId } from "./client-id.ts";
import { ignoreDuplicate } from "./errors.ts";
import { assigneeOf, ensureLabel, labelFilter } from "./labels.ts";
import type { Link } from "./link.ts";
import { CREATE_ISSUE, CREATE_RELATION, UPDATE_ISSUE } from "./mutations.ts";
import { ISSUE, ISSUES, TEAMS } from "./queries.ts";
import type { Issue } from "./shapes.ts";
import { refOf, teamOf, toSnapshot } from "./threads.ts";
import { PRIORITY_BY_NUMBER, pickState, STATE_TYPES } from "./workflow.ts";

const MAX_LISTED = 100;

const OPEN_TYPES = ["triage", "backlog", "unstarted", "started"];

export function createTracker(link: Link, dialect: Dialect): Tracker {
  const { api } = link;
  const read = async (thread: ThreadRef): Promise<Issue> => (await api.request(ISSUE, { id: idOf(thread) })).issue;

  async function change(id: string, input: object): Promise<ThreadSnapshot> {
    return toSnapshot((await api.request(UPDATE_ISSUE, { id, input })).issueUpdate.issue, link);
  }

  return {
    async list(source, { state, label, search }) {
      const filter = {
        team: { key: { eq: idOf(source) } },
        state: { type: { in: state ? STATE_TYPES[state] : OPEN_TYPES } },
        labels: label ? { some: labelFilter(label) } : undefined,
        or: search
          ? [{ title: { containsIgnoreCase: search } }, { description: { containsIgnoreCase: search } }]
          : undefined,
      };
      const issues = await api.all(ISSUES, { filter }, MAX_LISTED);
      return issues.map((issue) => toSnapshot(issue, link)).filter((issue) => !state || issue.state === state);
    },

    async create(source, { key, title, body, state, priority, labels, assignee, parent, blockedBy }) {
      const [team, parentIssue, blockers] = await Promise.all([
        readTeam(source, link),
        parent ? read(parent) : undefined,
        Promise.all(blockedBy.map(read)),
      ]);
      const [labelIds, assigneeLabelId] = await Promise.all([
        Promise.all(labels.map((name) => ensureLabel(api, team.id, name))),
        assignee && ensureLabel(api, team.id, `agent:${assignee}`),
      ]);
      const input = {
        id: key,
        teamId: team.id,
        title,
        description: renderMarkdown(body, dialect),
        stateId: team.stateId(state),
        priority: PRIORITY_BY_NUMBER.indexOf(priority),
        labelIds,
        parentId: parentIssue?.id,
      };
      await api.request(CREATE_ISSUE, { input }).catch(ignoreDuplicate);
      for (const { id } of blockers) {
        const relation = { id: clientId("blocks", id, key), type: "blocks", issueId: id, relatedIssueId: key };
        await api.request(CREATE_RELATION, { input: relation }).catch(ignoreDuplicate);
      }
      // Assigned last, so that it is never seen assigned without its blockers.
      if (assigneeLabelId) return change(key, { addedLabelIds: [assigneeLabelId] });
      return toSnapshot((await api.request(ISSUE, { id: key })).issue, link);
    },

    async update(thread, { state, priority, assignee }) {
      const issue = await read(thread);
      const team = await readTeam(`linear:${teamOf(refOf(issue))}`, link);
      const labelId = assignee ? await ensureLabel(api, team.id, `agent:${assignee}`) : undefined;
      const replaced = issue.labels.filter(
        (label) => assignee !== undefined && assigneeOf(label) && label.id !== labelId,
      );
      const snapshot = await change(issue.id, {
        stateId: state && team.stateId(state),
        priority: priority && PRIORITY_BY_NUMBER.indexOf(priority),
        addedLabelIds: labelId && !issue.labels.some(({ id }) => id === labelId) ? [labelId] : undefined,
        removedLabelIds: replaced.length > 0 ? replaced.map(({ id }) => id) : undefined,
      });
      return { ...snapshot, ref: thread };
    },

    async children(thread) {
      // Linear archives closed issues by itself, and they still count towards a barrier.
      const filter = { parent: { id: { eq: (await read(thread)).id } } };
      const children = await api.all(ISSUES, { filter, includeArchived: true });
      return children
        .filter(({ trashed }) => !trashed)
        .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
        .map((issue) => toSnapshot(issue, link));
    },
  };
}

async function readTeam(source: Source, { api }: Link): Promise<{ id: string; stateId(state: ThreadState): string }> {
  const key = idOf(source);
  const [team] = (await api.request(TEAMS, { keys: [key] })).teams;
  if (!team) throw new PlatformError("not_found", `Linear has no team ${key} that Crewline's account can see.`);
  return {
    id: team.id,
    stateId(state) {
      const found = pickState(team.states, state);
      if (!found) throw new PlatformError("refused", `The Linear team ${key} has no state for ${state}.`);
      return found.id;
    },
  };
}
