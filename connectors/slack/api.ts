import {
  LogLevel,
  type Logger as SdkLogger,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type WebClientOptions,
} from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { REQUEST_TIMEOUT_MS } from "../connector.ts";
import { PlatformError, type PlatformErrorKind } from "../platform-error.ts";

/** Calls a method of Slack's Web API once. It fails with a `PlatformError`. */
export type Call = (method: string, args?: Record<string, unknown>) => Promise<unknown>;

export function createCall(token: string, options: WebClientOptions): Call {
  const client = new WebClient(token, options);
  return (method, args) =>
    client.apiCall(method, args).catch((error: unknown) => {
      throw toPlatformError(method, error);
    });
}

/** By default the SDK waits for ever and resends, which would post twice. */
export function clientOptions(apiUrl: string | undefined, log: Logger): WebClientOptions {
  return {
    slackApiUrl: apiUrl && new URL(apiUrl).pathname === "/" ? new URL("/api/", apiUrl).href : apiUrl,
    timeout: REQUEST_TIMEOUT_MS,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    logger: sdkLogger(log),
  };
}

const pageSchema = z.looseObject({ response_metadata: z.object({ next_cursor: z.string().nullish() }).optional() });

/** Where lists were cut off by a rate limit. Starting over would never end for an app that gets one page a minute. */
const interrupted = new WeakMap<Call, LRUCache<string, { items: unknown[]; cursor: string }>>();
const RESUMABLE_MS = 5 * 60_000;

/** Every item under `field`, from all pages. A page may be empty though more follow. */
export async function readPages<Item>(
  call: Call,
  method: string,
  args: Record<string, unknown>,
  field: string,
  item: z.ZodType<Item>,
): Promise<Item[]> {
  const lists = interrupted.get(call) ?? new LRUCache({ max: 100, ttl: RESUMABLE_MS });
  interrupted.set(call, lists);
  const key = JSON.stringify([method, args]);
  let { items = [], cursor }: { items?: unknown[]; cursor?: string } = lists.get(key) ?? {};
  lists.delete(key);
  do {
    const answer = await call(method, { ...args, limit: 500, cursor }).catch((error: unknown) => {
      if (cursor && error instanceof PlatformError && error.kind === "rate_limited") lists.set(key, { items, cursor });
      throw error;
    });
    const page = pageSchema.parse(answer);
    items.push(...z.array(z.unknown()).parse(page[field] ?? []));
    cursor = page.response_metadata?.next_cursor || undefined;
  } while (cursor);
  return z.array(item).parse(items);
}

/** Slack's own name for a failure, such as `not_in_channel`. */
export function slackCode(error: unknown): string | undefined {
  return error instanceof Error && error.cause instanceof WebAPIPlatformError ? error.cause.data.error : undefined;
}

const KINDS: [RegExp, PlatformErrorKind][] = [
  [/^(invalid_auth|not_authed|token_revoked|token_expired|account_inactive)$/, "auth"],
  [/^(rate_?limited|message_limit_exceeded)$/, "rate_limited"],
  [/^(internal_error|fatal_error|service_unavailable|request_timeout|team_added_to_org)$/, "unavailable"],
  [/^(\w+_not_found|unknown_method)$/, "not_found"],
  [/^\w+$/, "refused"],
];

function toPlatformError(method: string, cause: unknown): PlatformError {
  if (cause instanceof WebAPIRateLimitedError)
    return new PlatformError("rate_limited", `Slack limits ${method} for ${cause.retryAfter} s.`, {
      retryAfterMs: cause.retryAfter * 1000,
      cause,
    });
  if (cause instanceof WebAPIPlatformError) {
    const { error, needed } = cause.data as { error: string; needed?: string };
    // The SDK reports a body that is not JSON, such as a proxy's error page, as if it were a code.
    const kind = KINDS.find(([codes]) => codes.test(error))?.[1];
    if (!kind) return new PlatformError("unavailable", `Slack's answer to ${method} could not be read.`);
    const fix = needed ? ` Add the scope ${needed} and reinstall the app.` : "";
    return new PlatformError(kind, `Slack answered ${method} with ${error}.${fix}`, { cause });
  }
  const kind = cause instanceof WebAPIHTTPError && cause.statusCode === 404 ? "not_found" : "unavailable";
  return new PlatformError(kind, `Slack did not answer ${method}: ${messageOf(cause)}`, { cause });
}

/** The SDK's failures are thrown to us as well, and its own debug lines hold whole messages. */
export function sdkLogger(log: Logger): SdkLogger {
  const ignore = (): void => {};
  const debug = (...parts: unknown[]): void => log.debug(parts.join(" "));
  return {
    debug: ignore,
    info: debug,
    warn: debug,
    error: debug,
    setLevel: ignore,
    setName: ignore,
    getLevel: () => LogLevel.INFO,
  };
}
