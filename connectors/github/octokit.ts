import { Octokit } from "@octokit/rest";
import { VERSION } from "../../core/package.ts";
import { REQUEST_TIMEOUT_MS } from "../connector.ts";
import type { Hosts } from "./hosts.ts";

const ignore = (): void => {};

/** A client that gives up in time, never retries, and leaves reporting to its caller. */
export function createOctokit(hosts: Hosts, login: { authStrategy?: unknown; auth?: unknown } = {}): Octokit {
  return new Octokit({
    ...login,
    baseUrl: hosts.api,
    userAgent: `crewline/${VERSION}`,
    log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    request: { fetch: fetchInTime },
  });
}

function fetchInTime(url: string, init: RequestInit): Promise<Response> {
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  return fetch(url, { ...init, signal: init.signal ? AbortSignal.any([init.signal, timeout]) : timeout });
}
