import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { kindOfStatus } from "../http-status.ts";
import { PlatformError } from "../platform-error.ts";

const answeredSchema = z.object({
  status: z.number(),
  response: z.object({ headers: z.record(z.string(), z.unknown()) }),
});

/** GitHub asks for at least this wait when it names none. */
const DEFAULT_WAIT_MS = 60_000;

/** Sorts a failure of Octokit. It keeps no `cause`, which would carry the request's text into logs. */
export function toPlatformError(error: unknown): PlatformError {
  if (error instanceof PlatformError) return error;
  const said = messageOf(error)
    .replace(/ - https?:\S+$/, "")
    .slice(0, 300);
  const answer = answeredSchema.safeParse(error).data;
  if (!answer) return new PlatformError("unavailable", `GitHub did not answer: ${said}`);

  const { status, response } = answer;
  const message = `GitHub answered ${status}: ${said}`;
  const kind = kindOfStatus(status);
  if (kind === "rate_limited" || (kind === "refused" && /rate limit|abuse detection|too quickly/i.test(said)))
    return new PlatformError("rate_limited", message, { retryAfterMs: waitOf(response.headers) });
  // Any other 403 is a missing permission, which the operator can grant.
  const isFinal = /locked|archived|disabled|restricted|limit/i.test(said);
  return new PlatformError(status === 403 && !isFinal ? "auth" : kind, message);
}

export function isKind(error: unknown, ...kinds: PlatformError["kind"][]): error is PlatformError {
  return error instanceof PlatformError && kinds.includes(error.kind);
}

/** Gives nothing where the thing is gone, or the server is too old to have that route. */
export async function unlessMissing<Value>(request: Promise<Value>): Promise<Value | undefined> {
  try {
    return await request;
  } catch (error) {
    if (isKind(error, "not_found")) return undefined;
    throw error;
  }
}

function waitOf(headers: Record<string, unknown>): number {
  const asked = Number(headers["retry-after"]) * 1000;
  if (asked > 0) return asked;
  if (headers["x-ratelimit-remaining"] !== "0") return DEFAULT_WAIT_MS;
  return Math.max(1000, Number(headers["x-ratelimit-reset"]) * 1000 - Date.now()) || DEFAULT_WAIT_MS;
}
