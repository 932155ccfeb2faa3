import { z } from "zod";

/** `input` excludes cached tokens. */
const usageSchema = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  costUsd: z.number().optional(),
});
export type Usage = z.infer<typeof usageSchema>;

/** What every provider's output becomes. The `usage` events of a run add up to that run's own share. */
export const runEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("thinking"), text: z.string() }),
  z.object({ type: z.literal("tool_call"), id: z.string(), name: z.string(), input: z.string() }),
  z.object({ type: z.literal("tool_result"), id: z.string(), output: z.string(), isError: z.boolean() }),
  z.object({ type: z.literal("error"), text: z.string() }),
  z.object({ type: z.literal("usage"), usage: usageSchema }),
]);
export type RunEvent = z.infer<typeof runEventSchema>;

const failureSchema = z.object({
  kind: z.enum([
    // Retried at once.
    "host_offline",
    "daemon_restarted",
    "preparation_timeout",
    "stalled",
    // A network error, overload, 5xx or short rate limit: retried with backoff.
    "provider_unavailable",
    // Deferred until `resetsAt`.
    "quota",
    // The session is retired; one fresh retry if it had been resumed.
    "overflow",
    // Final, and the session is retired.
    "iteration_limit",
    "history_rejected",
    // Final.
    "login",
    "missing",
    "timeout",
    "error",
  ]),
  /** For the thread: the cause and the fix, in a sentence or two. */
  message: z.string(),
  /** Epoch milliseconds. */
  resetsAt: z.number().optional(),
});
export type Failure = z.infer<typeof failureSchema>;

/** For the thread: what the host could not provide, though the run went on. */
const warnings = z.array(z.string()).optional();

export const outcomeSchema = z.discriminatedUnion("state", [
  /** `question`: the agent needs a person's answer to go on. */
  z.object({ state: z.literal("completed"), text: z.string(), question: z.string().optional(), warnings }),
  /** `resumed`: the turn that failed was in a resumed session. */
  z.object({ state: z.literal("failed"), failure: failureSchema, resumed: z.boolean().optional(), warnings }),
]);
export type Outcome = z.infer<typeof outcomeSchema>;
