import type { Context } from "hono";
import { z } from "zod";
import { OPERATOR } from "../../connectors/local/local-threads.ts";
import { UserError } from "../../core/errors.ts";
import { parseJsonBody } from "../../core/json-body.ts";
import { parseRef, type ThreadRef } from "../../core/refs.ts";
import type { Run } from "../../queue/rows.ts";
import type { Bot, Tx } from "../bot.ts";
import type { Actor } from "../issues/assignment.ts";
import { type Acting, actingAs } from "../routing/agent-comment.ts";
import { beginRequest } from "../routing/requests.ts";
import { activeRun, deliveredWakes } from "../runs/find.ts";

/** `run` is set for an agent's request, which the daemon has passed on. Without it, the caller is the operator. */
export type ApiEnv = { Bindings: { run?: Run }; Variables: { bot: Bot } };
export type ApiContext = Context<ApiEnv>;

export async function bodyOf<Schema extends z.ZodType>(context: ApiContext, schema: Schema): Promise<z.output<Schema>> {
  return schema.parse(parseJsonBody(await context.req.text()));
}

/** A parameter that is left empty, as in `?thread=&limit=`, is one that is not given. */
export function queryOf<Schema extends z.ZodType>(context: ApiContext, schema: Schema): z.output<Schema> {
  return schema.parse(Object.fromEntries(Object.entries(context.req.query()).filter(([, value]) => value !== "")));
}

const limitSchema = z.object({ limit: z.coerce.number().int().min(1).max(10_000).optional() });

export function limitOf(context: ApiContext, byDefault: number): number {
  return queryOf(context, limitSchema).limit ?? byDefault;
}

/** A ref as the caller wrote it. Inside a run, none or `current` means the run's thread. */
export function refOf({ env }: ApiContext, text: string | undefined): ThreadRef {
  if (env.run && (text === undefined || text === "current")) return env.run.thread;
  if (text === undefined) throw new UserError('Name a thread, such as "local:main".');
  return parseRef(text);
}

export function operatorOnly({ env }: ApiContext): void {
  if (env.run) throw new UserError("An agent cannot do this. Ask a person in the thread.", { status: 403 });
}

export function runOnly({ env }: ApiContext): Run {
  if (!env.run) throw new UserError("This works only inside an agent's run.");
  return env.run;
}

/** Checked again inside the transaction, so that a run that was just cancelled changes nothing. */
export async function stillActing(tx: Tx, { id, host }: Run): Promise<Acting> {
  return actingAs(tx, await activeRun(tx.sql, id, host), await deliveredWakes(tx.sql, id));
}

export function actorOf({ env: { run } }: ApiContext): (tx: Tx) => Promise<Actor> {
  return async (tx) =>
    run
      ? { author: run.agent, request: (await stillActing(tx, run)).request, byRun: run.id }
      : { author: OPERATOR.name, request: await beginRequest(tx.sql, OPERATOR) };
}
