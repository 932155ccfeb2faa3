import { type IncomingMessage, type RequestOptions, request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { codeOf, messageOf, UserError } from "../core/errors.ts";
import { type ApiRoutes, RUN_SOCKET_VARIABLE, RUN_TOKEN_VARIABLE, type RunRoutes } from "../core/protocol/api.ts";
import type { AutomationRoutes } from "../core/protocol/automation-api.ts";
import type { LoginRoutes } from "../core/protocol/page-api.ts";
import type { PullRoutes } from "../core/protocol/pulls-api.ts";

type Routes = ApiRoutes & LoginRoutes & AutomationRoutes & PullRoutes & RunRoutes;
export type Gives<Route extends keyof Routes> = Routes[Route]["gives"];

interface Call<Route extends keyof Routes> {
  /** Fills the route's `:parameter`. */
  of?: string;
  query?: Record<string, string | number | undefined>;
  body?: Routes[Route] extends { takes: infer Body } ? Body : never;
  signal?: AbortSignal;
}

export type Client = <Route extends keyof Routes>(route: Route, call?: Call<Route>) => Promise<Gives<Route>>;

interface Target {
  url: string;
  token: string;
  options: RequestOptions;
  /** What to say when nothing answers, and when the token is refused. */
  unreachable(cause: string): string;
  refused: string;
}

/** Well above the 25 s for which the bot holds a request that waits. */
const BOT_TIMEOUT_MS = 90_000;

export const INSIDE_RUN: boolean = Boolean(process.env[RUN_SOCKET_VARIABLE]);

/** Calls the bot as the operator or, inside a run, the daemon as that run's agent. */
export const call: Client = async (route, given) => {
  if (INSIDE_RUN) return send(daemonTarget(), route, given);
  if (route.includes(" /run/"))
    throw new UserError("This command is for agents. It works only inside a run, where Crewline sets it up.");
  const { findBot } = await import("./find-bot.ts");
  const { url, token } = findBot();
  return botClient(url, token)(route, given);
};

export function botClient(url: string, token: string): Client {
  const target: Target = {
    url,
    token,
    options: { timeout: BOT_TIMEOUT_MS },
    unreachable: (cause) =>
      `No bot answers at ${url} (${cause}). Run \`crewline start\`, or set CREWLINE_URL to where the bot is.`,
    refused: `The bot at ${url} refused the admin token. Set CREWLINE_ADMIN_TOKEN to the bot's: if it was given none, that is in the file admin-token in its home.`,
  };
  return (route, given) => send(target, route, given);
}

function daemonTarget(): Target {
  return {
    url: "http://daemon",
    token: process.env[RUN_TOKEN_VARIABLE] ?? "",
    // An HTTP agent would first compile its pattern for IPv6 addresses, which takes some milliseconds.
    options: { createConnection: () => connect({ path: process.env[RUN_SOCKET_VARIABLE] ?? "" }) },
    unreachable: (cause) => `The daemon that started this run does not answer (${cause}).`,
    refused: "This run's token was refused. It works only while the run is active.",
  };
}

async function send<Route extends keyof Routes>(
  target: Target,
  route: Route,
  given: Call<Route> = {},
): Promise<Gives<Route>> {
  const { status, body } = await exchange(target, route, given).catch((cause: unknown) => {
    if (given.signal?.aborted) throw cause;
    throw new UserError(target.unreachable(codeOf(cause) ?? messageOf(cause)), { status: 503, cause });
  });
  if (status === 401) throw new UserError(target.refused, { status });
  const answer = parseJson(body);
  if (status < 300 && answer !== undefined) return answer as Gives<Route>;
  const { error } = Object(answer);
  if (typeof error === "string") throw new UserError(error, { status: status as UserError["status"] });
  throw new UserError(target.unreachable(`something else answered with HTTP ${status}`), { status: 503 });
}

/** On `node:http`, because loading `fetch` would double the time of every command that an agent runs. */
async function exchange<Route extends keyof Routes>(
  target: Target,
  route: Route,
  { of = "", query = {}, body, signal }: Call<Route>,
): Promise<{ status: number; body: string }> {
  const [method, path = ""] = route.split(" ");
  const url = new URL(target.url + path.replace(/:\w+/, () => encodeURIComponent(of.trim())));
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, String(value));
  const headers = { authorization: `Bearer ${target.token}`, "content-type": "application/json" };
  const open = url.protocol === "https:" ? (await import("node:https")).request : request;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = open(url, { ...target.options, method, headers, signal }, resolve);
    outgoing.on("error", reject).on("timeout", () => outgoing.destroy(new Error("timed out")));
    outgoing.end(method === "GET" || method === "DELETE" ? undefined : JSON.stringify(body ?? {}));
  });
  return { status: response.statusCode ?? 0, body: await text(response) };
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
