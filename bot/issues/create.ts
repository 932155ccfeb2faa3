import { randomUUID } from "node:crypto";
import pRetry from "p-retry";
import type { NewIssue } from "../../connectors/connector.ts";
import type { ThreadSnapshot } from "../../connectors/events.ts";
import { localThread } from "../../connectors/local/local-threads.ts";
import { PlatformError } from "../../connectors/platform-error.ts";
import { UserError } from "../../core/errors.ts";
import type { ClaimedProject } from "../../core/protocol/claim.ts";
import { idOf, type Source } from "../../core/refs.ts";
import { isClosed, type Priority } from "../../core/words.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { addBlockers, mirrorSnapshot } from "../mirror/snapshots.ts";
import { childrenOf, lockThreadIfAny, type Thread } from "../mirror/threads.ts";
import { code, resolveName } from "../names.ts";
import { forPlatform } from "../outbox/say.ts";
import { type Actor, assign } from "./assignment.ts";
import { issueSource, trackerOf, writeToTracker } from "./tracker.ts";

const MAX_DEPTH = 8;

export interface IssueDraft {
  /** A UUID that makes a second attempt find the issue of the first. */
  key?: string;
  title: string;
  body: string;
  priority?: Priority;
  labels: string[];
  assignee?: string;
  parent?: Thread;
  stage?: number;
  after: Thread[];
  /** The thread that it is asked for from, and its project. */
  near?: Thread;
  project?: ClaimedProject;
}

/** Creates an issue where its project keeps them, mirrors it, and starts its assignee if nothing holds it back. */
export async function createIssue(bot: Bot, draft: IssueDraft, actorIn: (tx: Tx) => Promise<Actor>): Promise<Thread> {
  const { parent, stage, after, assignee, project } = draft;
  if (stage !== undefined && !parent) throw new UserError("Only a sub-issue has a stage. Give its --parent too.");
  const dead = after.find(({ state }) => state === "cancelled");
  if (dead) throw new UserError(`${dead.ref} is cancelled, so an issue that waits for it would never start.`);
  const siblings = parent ? await childrenOf(bot.db.sql, parent.ref) : [];
  if (parent) await assertFits(bot, parent, siblings, draft);
  const early = siblings.some((other) => stage && other.stage && other.stage < stage && !isClosed(other.state));
  const issue: NewIssue = {
    key: draft.key ?? randomUUID(),
    title: bot.redactor.redact(draft.title),
    body: bot.redactor.redact(draft.body),
    state: early ? "backlog" : "todo",
    priority: draft.priority ?? parent?.priority ?? "none",
    labels: bot.redactor.redactJson(draft.labels),
    assignee: assignee && resolveName(bot.config.current, assignee),
    parent: parent?.ref,
    blockedBy: after.map(({ ref }) => ref),
  };
  return writeToTracker(bot, async () => {
    // The key makes a repeat safe here, whereas an agent that tried again would make a second issue.
    const snapshot = await pRetry(
      () => open(bot, issueSource(bot, parent ?? draft.near, project, parent !== undefined), issue, siblings.length),
      { retries: 2, shouldRetry: ({ error }) => error instanceof PlatformError && error.kind === "unavailable" },
    );
    return inTransaction(bot, async (tx) => {
      const actor = await actorIn(tx);
      const { title, body, state, priority } = issue;
      const thread = await mirrorSnapshot(
        tx,
        await lockThreadIfAny(tx, snapshot.ref),
        { snapshot, authorTrusted: true },
        {
          ...{ title, body, state, priority, kind: "issue", involved: true },
          parent: parent?.ref ?? null,
          stage: stage ?? null,
          project: project?.name ?? null,
          request: actor.request.id,
          created_by_run: actor.byRun ?? null,
          self_assigned_at: assignee ? new Date() : null,
        },
      );
      // Read under their locks, since one may be closing right now.
      const blockers = [];
      for (const { ref } of after) blockers.push({ ref, state: (await lockThreadIfAny(tx, ref))?.state ?? "todo" });
      await addBlockers(tx, thread, blockers);
      if (assignee) await assign(tx, thread, assignee, actor);
      return thread;
    });
  });
}

async function open(bot: Bot, source: Source, issue: NewIssue, siblings: number): Promise<ThreadSnapshot> {
  if (source === "local") {
    const stem = issue.parent
      ? `${idOf(issue.parent)
          .replace(/[^\w.-]+/g, "-")
          .slice(0, 80)
          .toLowerCase()}.${siblings + 1}`
      : "issue";
    return { ...localThread(`local:${stem}-${issue.key.slice(0, issue.parent ? 6 : 13)}`), labels: issue.labels };
  }
  const connector = bot.connectors.ready(source);
  const body = forPlatform({ config: bot.config.current }, connector, issue.body);
  const onTracker = (ref: string): boolean => ref.startsWith(`${connector.platform}:`);
  const parent = issue.parent && onTracker(issue.parent) ? issue.parent : undefined;
  const created = await trackerOf(bot, source)?.create(source, {
    ...issue,
    body,
    parent,
    blockedBy: issue.blockedBy.filter(onTracker),
  });
  if (created) return created;
  if (!connector.openThread)
    throw new UserError(`Issues cannot be created in ${source}. Give the project a "tracker".`);
  const [text = ""] = connector.format(`**New issue:** ${code(issue.title)}\n\n${body}`);
  return connector.openThread(source, issue.title, {
    key: issue.key,
    kind: "notice",
    text,
    createdAt: new Date().toISOString(),
  });
}

/** Refuses a sub-issue that is nested too deep, or that would wait for something that waits for it. */
async function assertFits(bot: Bot, parent: Thread, siblings: Thread[], { after, stage }: IssueDraft): Promise<void> {
  const ancestors = await bot.db.sql`
    with recursive line as (
      select ref, parent from threads where ref = ${parent.ref}
      union select threads.ref, threads.parent from line join threads on threads.ref = line.parent
    )
    select from line`;
  if (ancestors.length >= MAX_DEPTH)
    throw new UserError(`Sub-issues nest at most ${MAX_DEPTH} deep. Use a parent higher up.`);
  if (after.length === 0) return;
  const waitForIt = [parent, ...siblings.filter((other) => stage && other.stage && other.stage > stage)].map(
    ({ ref }) => ref,
  );
  const [cycle] = await bot.db.sql<{ start: string }>`
    with recursive waits as (
      select ref as start, ref from unnest(${after.map(({ ref }) => ref)}::text[]) ref
      union select start, next.ref from waits, lateral (
        select blocker as ref from blockers where thread = waits.ref
        union all select ref from threads where parent = waits.ref) next
    )
    select start from waits where ref = any(${waitForIt}::text[]) limit 1`;
  if (cycle) throw new UserError(`That would be a cycle: ${cycle.start} cannot finish before the new issue does.`);
}
