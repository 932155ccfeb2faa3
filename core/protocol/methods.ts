import { z } from "zod";
import type { Claim } from "./claim.ts";
import { approvalRequestSchema, type RunNews } from "./control.ts";
import { outcomeSchema, runEventSchema } from "./run-events.ts";

/** Raised whenever an older bot or daemon could not follow. */
export const PROTOCOL_VERSION = 1;

/** The daemon opens a WebSocket here with `Authorization: Bearer` and its token, then calls `hello`. */
export const DAEMON_PATH = "/daemon";

export const HEARTBEAT_MS = 3000;

export const MAX_MESSAGE_BYTES: number = 64 * 2 ** 20;

const hostSchema = z.object({
  /** Random, and kept in the daemon's home. */
  id: z.string(),
  name: z.string(),
  labels: z.array(z.string()),
  /** The agent CLIs on this host. An agent that has its own `command` needs none. */
  providers: z.array(z.object({ name: z.string(), version: z.string().optional() })),
  /** For `crewline doctor`: those for which it found no login, and why it cannot sandbox a run. */
  withoutLogin: z.array(z.string()).optional(),
  sandboxProblem: z.string().optional(),
  /** The providers whose turns it can add a comment to. */
  steers: z.array(z.string()).optional(),
  slots: z.int(),
  /** Finishing its runs and taking no more. */
  draining: z.boolean(),
  /** Taking no runs until there is room again. */
  full: z.enum(["memory", "disk"]).optional(),
});
export type Host = z.infer<typeof hostSchema>;

/** `runs`: every run that the daemon is executing or holds an undelivered outcome for. */
export const reportSchema = z.object({ host: hostSchema, runs: z.array(z.string()) });

const run = z.uuid();

/** A method's parameters are parsed on arrival; `Result` types the answer. */
function method<Result>(): <Params extends z.ZodType>(params: Params) => { params: Params; result?: Result } {
  return (params) => ({ params });
}

/** What a daemon calls on the bot. Calls about a run are handled in the order sent, and may be repeated. */
export const botMethods = {
  /**
   * Carries a report too, which is read only once the versions are known to match.
   * `cancel`: listed runs that are no longer this host's, to be killed and forgotten.
   */
  hello: method<{ workspace: string; cancel: string[] }>()(z.looseObject({ protocol: z.int() })),
  heartbeat: method<{ cancel: string[] }>()(reportSchema),
  /** Up to `slots` runs, in claim order. */
  claim: method<Claim[]>()(z.object({ slots: z.int().min(1) })),
  /** Each field is sent as soon as it is known. A `null` session retires the stored one. */
  "run.update": method<null>()(
    z.object({
      run,
      state: z.enum(["waiting_local_directory", "running"]).optional(),
      environment: z.string().optional(),
      session: z.string().nullable().optional(),
      /** Every wake that the model has got in mid-turn so far. */
      steered: z.array(z.int()).optional(),
    }),
  ),
  /** `from` numbers the first event; a run's events count from 1. */
  "run.events": method<null>()(z.object({ run, from: z.int().min(1), events: z.array(runEventSchema) })),
  "run.finish": method<null>()(z.object({ run, outcome: outcomeSchema })),
  /** Asks the thread. The answer comes through `run.attend`. */
  "run.approval": method<null>()(approvalRequestSchema.extend({ run })),
  "run.attend": method<RunNews>()(z.object({ run })),
  /** Records a branch that the run pushed. */
  "run.pushed": method<null>()(z.object({ run, repo: z.string(), branch: z.string() })),
  /** An HTTP API request by the run's agent, answered with that run's rights. */
  "run.api": method<{ status: number; body: unknown }>()(
    z.object({ run, method: z.string(), path: z.string(), body: z.unknown().optional() }),
  ),
  /**
   * A login for one git operation on a project's repository, or `null` to use the host's own.
   * A push must ask first: it is refused unless `run` is active and may write.
   */
  "repo.credential": method<{ username: string; password: string } | null>()(
    z.object({ repo: z.string(), access: z.enum(["fetch", "push"]), run: run.optional() }),
  ),
  "file.get": method<{ base64: string }>()(z.object({ run, url: z.string() })),
  "skill.get": method<{ bundle: string }>()(z.object({ hash: z.string() })),
  /** For garbage collection. An environment that no pair uses is left out. `closedAt`: epoch milliseconds. */
  "environments.lookup": method<{ id: string; closedAt?: number }[]>()(z.object({ ids: z.array(z.string()) })),
};

/** What the bot calls on a daemon. */
export const daemonMethods = {
  /** There may be something to claim. */
  work: method<null>()(z.object({})),
  cancel: method<null>()(z.object({ run })),
  /** `run.attend` has news. */
  attend: method<null>()(z.object({ run })),
};
