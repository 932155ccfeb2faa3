import { isChannel } from "../../core/config/autopilot.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { type Actor, resolveAssignee } from "../issues/assignment.ts";
import { createIssue } from "../issues/create.ts";
import { assignIssue } from "../issues/update.ts";
import { involveThread } from "../mirror/backfill.ts";
import { insertComment } from "../mirror/comments.ts";
import { findThread, lockThread, type Thread } from "../mirror/threads.ts";
import { agentFor } from "../names.ts";
import { defaultProject, namedProject, workingProject } from "../projects.ts";
import { dispatch } from "../routing/dispatch.ts";
import { beginUnlimitedRequest, loadRequest } from "../routing/requests.ts";
import { lastRunOf } from "../runs/of-request.ts";
import { type Firing, loadFiring, lockFiring } from "./firings.ts";
import { openWorkThread, originatorOf, titleOf } from "./setting.ts";
import { endFiring, failForGood } from "./settle.ts";

/** Wakes a firing's agent: on a new issue, or in a local thread from which its report is later carried. */
export async function startFiring(bot: Bot, id: string): Promise<void> {
  const firing = await loadFiring(bot.db.sql, id);
  if (firing.ended_at) return;
  const { report_to } = firing.config;
  await failForGood(bot, id, async () => {
    const name = resolveAssignee({ config: bot.config.current }, firing.config.agent);
    const start = (): Promise<RoutedView> =>
      report_to ? startReport(bot, firing, name, report_to) : startIssue(bot, firing, name);
    const routed = firing.state === "starting" ? await start() : undefined;
    await inTransaction(bot, async (tx) => {
      const current = await lockFiring(tx, id);
      if (await lastRunOf(tx.sql, current.request)) return;
      await endFiring(tx, current, "failed", routed?.targets[0]?.reason ?? "Its agent could not be woken.");
    });
  });
}

async function startIssue(bot: Bot, firing: Firing, name: string): Promise<RoutedView> {
  const { issue, instructions, project } = firing.config;
  const draft = {
    key: firing.id,
    title: titleOf(firing),
    body: instructions,
    priority: issue?.priority,
    labels: issue?.labels ?? [],
    after: [],
    project: namedProject(bot, project) ?? defaultProject(bot),
  };
  const thread = await createIssue(bot, draft, (tx) => actorFor(tx, firing.id));
  return assignIssue(bot, thread, name, (tx) => begin(tx, firing, thread.ref));
}

async function startReport(bot: Bot, firing: Firing, name: string, reportTo: string): Promise<RoutedView> {
  const destination = await destinationOf(bot, reportTo);
  const project = await workingProject(bot, { ...destination, project: firing.config.project ?? destination.project });
  return inTransaction(bot, async (tx) => {
    const actor = await actorFor(tx, firing.id);
    // A report that will be public must draw on nothing private.
    const known = { public: destination.public, project: project?.name ?? null, request: actor.request.id };
    const thread = await openWorkThread(tx, firing, { ...known, assignee: name });
    const targets = [{ ...agentFor(tx.config, name), cause: "autopilot" as const }];
    const route = { reason: "An autopilot fired.", targets, blocked: [] };
    return dispatch(tx, thread, route, await begin(tx, firing, thread.ref));
  });
}

async function destinationOf(bot: Bot, place: string): Promise<Pick<Thread, "ref" | "source" | "project" | "public">> {
  const unmirrored = { ref: place, project: null, public: false };
  if (place.startsWith("local")) return (await findThread(bot.db.sql, place)) ?? { ...unmirrored, source: "local" };
  return isChannel(place) ? { ...unmirrored, source: place } : involveThread(bot, place);
}

/** The payload is put in the mirror alone: it may hold what the issue's readers must not see. */
async function begin(tx: Tx, { id, payload }: Firing, ref: ThreadRef): Promise<Actor> {
  const actor = await actorFor(tx, id);
  const begun = await tx.sql`
    update firings set state = 'running', thread = ${ref}, payload = null
    where id = ${id} and state = 'starting' returning id`;
  if (begun.length === 0) throw new Error(`Another bot has started firing ${id}.`);
  if (payload === null) return actor;
  await lockThread(tx, ref);
  const author = { author_kind: "system", author_id: "webhook", author_name: "webhook", trusted: false } as const;
  return { ...actor, comment: (await insertComment(tx, ref, { ...author, body: tx.bot.redactor.redact(payload) })).id };
}

async function actorFor(tx: Tx, id: string): Promise<Actor> {
  const firing = await lockFiring(tx, id);
  const originator = originatorOf(tx.config, firing);
  if (firing.request) return { author: originator.name, request: await loadRequest(tx.sql, firing.request) };
  const request = await beginUnlimitedRequest(tx.sql, originator);
  await tx.sql`update firings set request = ${request.id} where id = ${id}`;
  return { author: originator.name, request };
}
