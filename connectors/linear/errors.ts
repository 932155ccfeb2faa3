import { LinearError, LinearErrorType } from "@linear/sdk";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { PlatformError, type PlatformErrorKind } from "../platform-error.ts";

const KINDS: Partial<Record<string, PlatformErrorKind>> = {
  RATELIMITED: "rate_limited",
  AUTHENTICATION_ERROR: "auth",
  FORBIDDEN: "refused",
  INPUT_ERROR: "refused",
  [LinearErrorType.Ratelimited]: "rate_limited",
  [LinearErrorType.AuthenticationError]: "auth",
  [LinearErrorType.Forbidden]: "refused",
  [LinearErrorType.InvalidInput]: "refused",
  [LinearErrorType.UserError]: "refused",
  [LinearErrorType.GraphqlError]: "refused",
  [LinearErrorType.FeatureNotAccessible]: "refused",
  [LinearErrorType.UsageLimitExceeded]: "refused",
};

/** Linear's allowance refills all the time, so there is no need to wait for the end of its hour. */
const DEFAULT_WAIT_SECONDS = 30;

const rawErrorsSchema = z
  .array(z.object({ message: z.string(), extensions: z.object({ code: z.string().optional() }).optional() }))
  .catch([]);

export function toPlatformError(error: unknown): PlatformError {
  if (error instanceof PlatformError) return error;
  if (!(error instanceof LinearError))
    return new PlatformError("unavailable", `Linear gave no usable answer: ${messageOf(error)}`, { cause: error });

  // The SDK reads only `extensions.type`, but some errors have only a `code`.
  const [raw] = rawErrorsSchema.parse(error.raw?.response?.errors);
  const reasons = new Set([raw?.message, error.errors?.[0]?.message].filter(Boolean));
  const message = `Linear answered: ${[...reasons].join(". ") || error.status}`;
  if (/entity not found/i.test(message)) return new PlatformError("not_found", message);

  const kind = KINDS[raw?.extensions?.code ?? ""] ?? KINDS[error.type ?? ""] ?? "unavailable";
  const seconds = Number(error.raw?.response?.headers?.get("retry-after")) || DEFAULT_WAIT_SECONDS;
  return new PlatformError(kind, message, { retryAfterMs: kind === "rate_limited" ? seconds * 1000 : undefined });
}

/** For `catch` after creating something with an id of our own: that it exists already is success. */
export function ignoreDuplicate(error: unknown): undefined {
  if (!(error instanceof PlatformError && /conflict on insert|already exists/i.test(error.message))) throw error;
}
