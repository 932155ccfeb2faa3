import type { RunView, ThreadView } from "../../core/protocol/api.ts";

/** The HTTP API, as the operator calls it. */
export function operatorClient(url: () => string, token: string) {
  /** Throws unless the answer is 2xx. */
  async function api(method: string, path: string, body?: unknown): Promise<any> {
    const response = await fetch(url() + path, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }
  return {
    api,
    send: (thread: string, body: string, more: object = {}) => api("POST", "/api/comments", { thread, body, ...more }),
    thread: (ref: string): Promise<ThreadView> => api("GET", threadPath(ref)),
    /** Newest first. */
    runs: (ref?: string): Promise<RunView[]> =>
      api("GET", `/api/runs?${new URLSearchParams({ limit: "10000", ...(ref && { thread: ref }) })}`),
  };
}

export const threadPath = (ref: string, rest = "") => `/api/threads/${encodeURIComponent(ref)}${rest}`;
