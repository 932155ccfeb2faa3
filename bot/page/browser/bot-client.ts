import type { PageData } from "../../../core/protocol/page-api.ts";

const RETRY_MS = 2000;
/** Well above the 25 s for which the bot holds a request that waits. */
const TIMEOUT_MS = 60_000;

/** The bot's refusal, which asking again would not change. */
class Refusal extends Error {}

export async function request(method: string, path: string, init: RequestInit = {}): Promise<unknown> {
  const response = await fetch(path, { ...init, method, headers: { "crewline-key": browserKey() } });
  const body = await response.json();
  if (response.ok) return body;
  throw response.status < 500 ? new Refusal(body.error) : new Error(body.error);
}

/** Keeps trying while the bot is away, and says so. */
export async function read<Name extends keyof PageData>(
  name: Name,
  query: Record<string, string>,
  signal: AbortSignal,
): Promise<PageData[Name]> {
  for (;;) {
    try {
      const patience = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
      const data = await request("GET", `data/${name}?${new URLSearchParams(query)}`, { signal: patience });
      showConnection("");
      return data as PageData[Name];
    } catch (error) {
      if (error instanceof Refusal || signal.aborted) throw error;
      showConnection("The bot does not answer. Trying again…");
      await pause(RETRY_MS, signal);
    }
  }
}

/** Also waits for an animation frame, which a hidden tab does not get: it costs the bot nothing. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), milliseconds));
  signal.throwIfAborted();
}

function showConnection(text: string): void {
  document.querySelector("#connection")?.replaceChildren(text);
}

/** This browser's half of its session. */
function browserKey(): string {
  const name = `crewline-key ${location.pathname}`;
  const key = localStorage.getItem(name) ?? crypto.getRandomValues(new Uint32Array(6)).join("-");
  localStorage.setItem(name, key);
  return key;
}
