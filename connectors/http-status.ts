import type { PlatformErrorKind } from "./platform-error.ts";

const KINDS: Record<number, PlatformErrorKind> = {
  401: "auth",
  404: "not_found",
  408: "unavailable",
  410: "not_found",
  429: "rate_limited",
};

/** What an HTTP status that is not a success means, where the platform says no more. */
export function kindOfStatus(status: number): PlatformErrorKind {
  return KINDS[status] ?? (status < 500 ? "refused" : "unavailable");
}
