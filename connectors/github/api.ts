import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { GitHubConfig } from "../../core/config/github.ts";
import { PlatformError } from "../platform-error.ts";
import { toPlatformError } from "./errors.ts";
import type { Hosts } from "./hosts.ts";
import type { Repo } from "./ids.ts";
import type { Login } from "./login.ts";
import { createOctokit } from "./octokit.ts";
import { createPacer, type Pacer, type Write } from "./pacing.ts";

export interface ReadOptions {
  query?: Record<string, string | number | undefined>;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

interface Page<Item> {
  items: Item[];
  /** The answer to `If-None-Match` was 304, so `items` is empty. */
  unchanged: boolean;
  etag?: string;
  /** GitHub's own clock, in milliseconds. */
  servedAt: number;
}

/** The REST API of the configured repositories. A path is below `/repos/OWNER/NAME` unless it starts with a slash. */
export interface Api {
  get<Value>(repo: Repo, path: string, schema: z.ZodType<Value>, options?: ReadOptions): Promise<Value>;
  /** As `get`, but asks only whether the last answer still holds, which costs nothing if it does. */
  poll<Value>(repo: Repo, path: string, schema: z.ZodType<Value>, options?: ReadOptions): Promise<Value>;
  /** A text of any size. The token does not follow a redirect to another host. */
  stream(repo: Repo, path: string): Promise<AsyncIterable<string>>;
  /** `headers` go with the first page only. */
  pages<Item>(repo: Repo, path: string, schema: z.ZodType<Item>, options?: ReadOptions): AsyncIterable<Page<Item>>;
  list<Item>(repo: Repo, path: string, schema: z.ZodType<Item>, options?: ReadOptions): Promise<Item[]>;
  write(repo: Repo, method: Method, path: string, body?: object, write?: Write): Promise<unknown>;
  /** Fails for a repository that is not configured. */
  token(repo: Repo): Promise<string>;
}

type Method = "POST" | "PATCH" | "DELETE";
type Call = Omit<ReadOptions, "query"> & {
  method?: Method;
  url: string;
  body?: object;
  write?: Write;
  streamed?: boolean;
};
type Answer = { status: number; data: unknown; headers: { etag?: string; link?: string; date?: string } };

export function createApi(config: GitHubConfig, hosts: Hosts, login: Login): Api {
  const octokit = createOctokit(hosts);
  const pacers = new Map<string, Pacer>();
  const polled = new LRUCache<string, { etag?: string; value: unknown }>({ max: 3000 });

  async function enter(repo: Repo): Promise<{ token: string; pacer: Pacer }> {
    if (!config.repos.includes(repo))
      throw new PlatformError("not_found", `${repo} is not listed under connectors.github.repos.`);
    const { token, quota } = await login.token(repo).catch((error) => Promise.reject(toPlatformError(error)));
    const pacer = pacers.get(quota) ?? createPacer({ budgeted: config.pace ?? hosts.cloud });
    pacers.set(quota, pacer);
    return { token, pacer };
  }

  async function send(repo: Repo, call: Call, mayRenew = true): Promise<Answer> {
    const { token, pacer } = await enter(repo);
    pacer.admit(call.write);
    try {
      const headers = { ...call.headers, authorization: `token ${token}` };
      const { method = "GET", url, body: data, signal } = call;
      return await octokit.request({
        method,
        url,
        data,
        headers,
        request: { signal, parseSuccessResponseBody: !call.streamed },
      });
    } catch (thrown) {
      const { status, response } = thrown as { status?: number; response: Answer };
      if (status === 304) return response;
      // Nothing is done on a 401, so this cannot repeat a write.
      if (status === 401 && mayRenew && login.discard(token)) return send(repo, call, false);
      const error = toPlatformError(thrown);
      // Search has a small limit of its own, which must not stop other reads.
      if (error.retryAfterMs && !call.url.startsWith(`${hosts.api}/search/`))
        pacer.pause(error.retryAfterMs, call.write);
      if (error.kind !== "auth") throw error;
      throw new PlatformError("auth", `${error.message}. Check ${login.variables} and the permissions on ${repo}.`);
    }
  }

  function urlOf(repo: Repo, path: string, query: ReadOptions["query"] = {}): string {
    const url = new URL(hosts.api + (path.startsWith("/") ? path : `/repos/${repo}/${path}`.replace(/\/$/, "")));
    for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
    return url.href;
  }

  const api: Api = {
    async get(repo, path, schema, { query, ...options } = {}) {
      return parseAnswer(schema, (await send(repo, { ...options, url: urlOf(repo, path, query) })).data);
    },
    async poll<Value>(repo: Repo, path: string, schema: z.ZodType<Value>, { query }: ReadOptions = {}) {
      const url = urlOf(repo, path, query);
      const last = polled.get(url);
      const answer = await send(repo, { url, headers: last?.etag ? { "if-none-match": last.etag } : undefined });
      const value = last && answer.status === 304 ? (last.value as Value) : parseAnswer(schema, answer.data);
      polled.set(url, { etag: answer.headers.etag ?? last?.etag, value });
      return value;
    },
    async stream(repo, path) {
      const { data } = await send(repo, { url: urlOf(repo, path), streamed: true });
      return (data as ReadableStream).pipeThrough(new TextDecoderStream());
    },
    async *pages(repo, path, schema, { query, headers, signal } = {}) {
      let call: Call | undefined = { url: urlOf(repo, path, { per_page: 100, ...query }), headers, signal };
      while (call) {
        const answer: Answer = await send(repo, call);
        const unchanged = answer.status === 304;
        const items = unchanged ? [] : parseAnswer(z.array(schema), answer.data);
        const servedAt = Date.parse(answer.headers.date ?? "") || Date.now();
        yield { items, unchanged, etag: answer.headers.etag, servedAt };
        const url = unchanged ? undefined : nextPage(answer.headers.link, hosts);
        call = url ? { url, signal } : undefined;
      }
    },
    async list(repo, path, schema, options) {
      const items = [];
      for await (const page of api.pages(repo, path, schema, options)) items.push(...page.items);
      return items;
    },
    async write(repo, method, path, body, write = {}) {
      return (await send(repo, { method, url: urlOf(repo, path), body, write })).data;
    },
    token: async (repo) => (await enter(repo)).token,
  };
  return api;
}

/** An answer that is empty or cut short counts as no answer. */
export function parseAnswer<Value>(schema: z.ZodType<Value>, data: unknown): Value {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  throw new PlatformError("unavailable", `GitHub's answer could not be read: ${z.prettifyError(result.error)}`);
}

/** The token goes to the configured host only, whatever host the link names. */
function nextPage(link: string | undefined, hosts: Hosts): string | undefined {
  const next = link?.match(/<([^<>]+)>;\s*rel="next"/)?.[1];
  if (!next) return undefined;
  const { pathname, search } = new URL(next, hosts.api);
  return new URL(hosts.api).origin + pathname + search;
}
