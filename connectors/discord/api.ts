import {
  DiscordAPIError,
  type InternalRequest,
  RateLimitError,
  REST,
  RESTJSONErrorCodes,
  type RESTOptions,
  RequestMethod,
} from "discord.js";
import type { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { REQUEST_TIMEOUT_MS } from "../connector.ts";
import { FILE_TIMEOUT_MS } from "../download.ts";
import { kindOfStatus } from "../http-status.ts";
import { PlatformError } from "../platform-error.ts";

type Route = `/${string}`;

export interface Api {
  get<Result>(route: Route, shape: z.ZodType<Result>, query?: Record<string, string>): Promise<Result>;
  send(
    method: "Post" | "Put" | "Patch",
    route: Route,
    data?: Pick<InternalRequest, "body" | "files" | "auth">,
  ): Promise<unknown>;
}

/** The SDK paces requests by Discord's buckets, the usual one being five posts in five seconds. */
const MAX_PACING_MS = 6_000;

export function restOptions(apiUrl: string | undefined): Partial<RESTOptions> {
  return {
    api: (apiUrl ?? "https://discord.com").replace(/(\/api(\/v\d+)?)?\/?$/, "/api"),
    timeout: REQUEST_TIMEOUT_MS,
    // Its own client hands forms to the process's dispatcher, which cannot send them if a newer undici has set it.
    makeRequest: fetch as RESTOptions["makeRequest"],
    // It would send a post again after a 502.
    retries: 0,
    // A sublimit is a 429 that the buckets did not foretell. The SDK would wait it out any number of times.
    rejectOnRateLimit: ({ retryAfter, sublimitTimeout }) => sublimitTimeout > 0 || retryAfter > MAX_PACING_MS,
  };
}

export function createApi(token: string, apiUrl: string | undefined): Api {
  const plain = new REST(restOptions(apiUrl));
  const uploads = new REST({ ...restOptions(apiUrl), timeout: FILE_TIMEOUT_MS });

  async function request(options: InternalRequest): Promise<unknown> {
    const rest = options.files?.length ? uploads : plain;
    try {
      // The SDK forgets its token after a 401.
      return await rest.setToken(token).request(options);
    } catch (error) {
      throw toPlatformError(error);
    }
  }

  return {
    get: async (fullRoute, shape, query) =>
      shape.parse(await request({ method: RequestMethod.Get, fullRoute, query: new URLSearchParams(query) })),
    send: (method, fullRoute, data) => request({ method: RequestMethod[method], fullRoute, ...data }),
  };
}

/** For `catch`: what Discord does not have is `undefined`. */
export function ignoreMissing(error: unknown): undefined {
  if (!(error instanceof PlatformError && error.kind === "not_found")) throw error;
}

export function hasThreadAlready(error: unknown): boolean {
  const cause = error instanceof PlatformError ? error.cause : undefined;
  return cause instanceof Error && "code" in cause && cause.code === RESTJSONErrorCodes.ThreadAlreadyCreatedForMessage;
}

function toPlatformError(error: unknown): PlatformError {
  if (error instanceof RateLimitError)
    return new PlatformError("rate_limited", "Discord asks for a pause.", { retryAfterMs: error.retryAfter });
  if (!(error instanceof DiscordAPIError))
    return new PlatformError("unavailable", `Discord gave no answer: ${messageOf(error)}`);
  // Only the code is kept: the SDK's error holds the whole request, files and all.
  const cause = Object.assign(new Error(`code ${error.code}`), { code: error.code });
  return new PlatformError(kindOfStatus(error.status), `Discord answered: ${error.message}`, { cause });
}
