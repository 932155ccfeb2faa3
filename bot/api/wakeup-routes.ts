import { Hono } from "hono";
import { z } from "zod";
import { OPERATOR } from "../../connectors/local/local-threads.ts";
import { durationSchema } from "../../core/config/values.ts";
import { UserError } from "../../core/errors.ts";
import { WAKEUP_EVENTS, type WakeupEvent, type WakeupView } from "../../core/protocol/automation-api.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { inTransaction, type Tx } from "../bot.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentFor, chooseName } from "../names.ts";
import { defaultAgentOf } from "../projects.ts";
import { beginRequest } from "../routing/requests.ts";
import { addWakeup, endWakeup, type Wakeup, waitingWakeups } from "../wakeups/records.ts";
import { type ApiContext, type ApiEnv, bodyOf, operatorOnly, refOf, stillActing } from "./caller.ts";
import { usableThread } from "./reach.ts";

const YEAR_MS = 366 * 86_400_000;

const wakeupSchema = z.strictObject({
  note: z.string().trim().min(1, "must say what to do then").max(4000),
  in: durationSchema.optional(),
  at: z
    .string()
    .trim()
    .transform((text) =>
      text
        .toUpperCase()
        .replace(/^(\S+)[ T](\d\d:\d\d)(?!:)/, "$1T$2:00")
        .replace(" ", "T"),
    )
    .pipe(z.iso.datetime({ offset: true, error: "must be a time with its zone, such as 2030-01-31T09:00+01:00" }))
    .optional(),
  on: z.enum(WAKEUP_EVENTS).optional(),
  of: z.string().optional(),
  thread: z.string().optional(),
  agent: z.string().optional(),
});
type Given = z.output<typeof wakeupSchema>;

export const wakeupRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .post("/wakeups", async (context) => {
    const given = await bodyOf(context, wakeupSchema);
    const at = timeOf(given);
    const ref = refOf(context, given.thread);
    if (
      context.env.run &&
      (ref !== context.env.run.thread || (given.agent ?? context.env.run.agent) !== context.env.run.agent)
    )
      throw new UserError("An agent sets wakeups only for itself, in its own thread.", { status: 403 });
    const thread = await usableThread(context, ref);
    const watches = given.on ? await watched(context, thread, given.on, given.of) : null;
    const draft = { thread: thread.ref, note: given.note, at, event: given.on ?? null, watches };
    const wakeup = await inTransaction(context.var.bot, async (tx) =>
      addWakeup(tx, { ...draft, ...(await sleeper(tx, context, thread, given.agent)) }),
    );
    return context.json(wakeupView(wakeup), 201);
  })
  .get("/wakeups", async (context) => {
    const typed = context.req.query("thread");
    const ref = typed || context.env.run ? refOf(context, typed) : undefined;
    if (ref !== context.env.run?.thread) operatorOnly(context);
    return context.json((await waitingWakeups(context.var.bot.db.sql, ref)).map(wakeupView));
  })
  .post("/wakeups/:id/cancel", async (context) => {
    const { run } = context.env;
    const typed = context.req.param("id");
    const wakeup = await inTransaction(context.var.bot, async (tx) => {
      const found = (await waitingWakeups(tx.sql, run?.thread)).find(({ id }) => String(id) === typed);
      if (run && found && found.agent !== run.agent) operatorOnly(context);
      if (found && (await endWakeup(tx, found, "cancelled"))) return found;
      throw new UserError(`No wakeup ${typed} is waiting. "crewline wakeup list" shows those that are.`, {
        status: 404,
      });
    });
    return context.json(wakeupView({ ...wakeup, state: "cancelled" }));
  });

function timeOf(given: Given): Date | null {
  if ([given.in, given.at, given.on].filter((when) => when !== undefined).length !== 1)
    throw new UserError("Say when, with one of --in, --at and --on.");
  if (given.on) return null;
  if (given.of) throw new UserError("--of names the thread of an event, so it needs --on.");
  const waitMs = given.in ?? Date.parse(given.at ?? "") - Date.now();
  if (waitMs <= 0) throw new UserError(`That time has passed: it is now ${new Date().toISOString()}.`);
  if (waitMs > YEAR_MS) throw new UserError("A wakeup can be at most a year away.");
  return given.at ? new Date(given.at) : new Date(Date.now() + waitMs);
}

/** Unless told otherwise, checks and a merge are those of the thread's newest pull request. */
async function watched(context: ApiContext, thread: Thread, event: WakeupEvent, typed?: string): Promise<ThreadRef> {
  if (typed) return (await usableThread(context, refOf(context, typed))).ref;
  if (event === "issue_closed" || thread.kind === "pull_request") return thread.ref;
  const [pull] = await context.var.bot.db.sql<Thread>`
    select ref from threads where kind = 'pull_request' and ref = any(array(
      select ref from threads where queue_key = ${thread.queue_key} union select thread from pulls where home = ${thread.ref}))
    order by created_at desc limit 1`;
  return (pull ?? thread).ref;
}

/** Whom it will wake, and the request that this counts against. */
async function sleeper(
  tx: Tx,
  { env: { run } }: ApiContext,
  thread: Thread,
  typed?: string,
): Promise<Pick<Wakeup, "agent" | "squad" | "request" | "delegators" | "by_run">> {
  if (run) {
    const { request, delegators } = await stillActing(tx, run);
    return { agent: run.agent, squad: run.squad, request: request.id, delegators, by_run: run.id };
  }
  const name = chooseName(tx.config, typed ?? thread.assignee ?? defaultAgentOf(tx.bot, thread));
  const request = await beginRequest(tx.sql, OPERATOR);
  return { ...agentFor(tx.config, name), request: request.id, delegators: [], by_run: null };
}

function wakeupView({ id, thread, agent, note, at, event, watches, state }: Wakeup): WakeupView {
  return { id: String(id), thread, agent, note, at: at?.toISOString() ?? null, on: event, of: watches, state };
}
