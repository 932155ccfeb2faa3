import { UserError } from "../../core/errors.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { involveThread, sight } from "../mirror/backfill.ts";
import { findThread, newThread, noSuchThread, type Thread } from "../mirror/threads.ts";
import { sourcesOf, workingProject } from "../projects.ts";
import { assertMayWrite } from "../runs/credentials.ts";
import type { ApiContext } from "./caller.ts";

/** A thread that the caller may use: from the mirror, or else as its platform shows it now. */
export async function readableThread(context: ApiContext, ref: ThreadRef): Promise<Thread> {
  const { bot } = context.var;
  const stored = await findThread(bot.db.sql, ref);
  if (stored) return withinReach(context, stored);
  if (ref.startsWith("local:")) throw noSuchThread(ref);
  const { snapshot, authorTrusted } = await sight(bot, await bot.connectors.ready(ref).readThread(ref));
  return withinReach(context, newThread(snapshot, { trusted: authorTrusted }));
}

/** As `readableThread`, and mirrored from now on. */
export async function usableThread(context: ApiContext, ref: ThreadRef): Promise<Thread> {
  const thread = await readableThread(context, ref);
  return thread.involved ? thread : involveThread(context.var.bot, thread.ref);
}

export function changeableThread(context: ApiContext, ref: ThreadRef): Promise<Thread> {
  if (context.env.run) assertMayWrite(context.var.bot, context.env.run);
  return usableThread(context, ref);
}

/** The thread of the calling run. */
export async function homeThread({ env, var: { bot } }: ApiContext): Promise<Thread | undefined> {
  return env.run && findThread(bot.db.sql, env.run.thread);
}

/** What is read in a private thread could end up in the answer, so a run in a public one reads none. */
export function mayRead(home: Thread | undefined, thread: Pick<Thread, "public">): boolean {
  return !home?.public || thread.public;
}

/** A run reaches its own thread, linked threads, its parent and sub-issues, and the issues of its project. */
async function withinReach(context: ApiContext, thread: Thread): Promise<Thread> {
  if (!context.env.run || context.env.run.thread === thread.ref) return thread;
  const home = await homeThread(context);
  if (home && mayRead(home, thread)) {
    const kin = thread.queue_key === home.queue_key || thread.ref === home.parent || thread.parent === home.ref;
    if (kin || (thread.kind !== "chat" && (await sharesProject(context, home, thread)))) return thread;
  }
  throw new UserError(`${thread.ref} is out of this run's reach.`, { status: 403 });
}

async function sharesProject({ var: { bot } }: ApiContext, home: Thread, thread: Thread): Promise<boolean> {
  if (thread.source === home.source && thread.project === home.project) return true;
  const project = await workingProject(bot, home);
  return project !== undefined && (thread.project === project.name || sourcesOf(bot, project).includes(thread.source));
}
