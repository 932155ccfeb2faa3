import { UserError } from "../core/errors.ts";

export type PlatformErrorKind =
  /** The login is wrong or has lapsed. Nothing was done; it may work again once that is fixed. */
  | "auth"
  /** Nothing was done; try again after `retryAfterMs`. */
  | "rate_limited"
  /** It will never work: a locked issue, an archived channel. */
  | "refused"
  | "not_found"
  /** A timeout, a dropped connection or a 5xx. A write may or may not have been stored. */
  | "unavailable";

export class PlatformError extends Error {
  override name = "PlatformError";
  readonly kind: PlatformErrorKind;
  readonly retryAfterMs?: number;

  constructor(kind: PlatformErrorKind, message: string, options: { retryAfterMs?: number; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.kind = kind;
    this.retryAfterMs = options.retryAfterMs;
  }
}

/** Whether trying again cannot help. */
export function isPermanent(error: unknown): error is PlatformError {
  return error instanceof PlatformError && (error.kind === "refused" || error.kind === "not_found");
}

/** Whether trying again cannot help, be it for the platform or for the configuration. */
export function isFinalError(error: unknown): error is PlatformError | UserError {
  return error instanceof UserError || isPermanent(error);
}
