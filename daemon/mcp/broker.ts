import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { McpServer } from "../../core/config/mcp.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { createRedactor, type Redactor } from "../../core/redaction.ts";
import type { ProviderSpec } from "../providers/provider.ts";
import type { Relay } from "./relay.ts";
import { type Resolve, resolveServer, resolveValues } from "./resolve-server.ts";

/** A provider asks what its servers offer in the background, possibly after it has reported that it is ready. */
const DISCOVERY_MS = 60_000;

const INACTIVE = "This token works only during a run.";

/** Stands between agents and remote MCP servers, so that credentials stay in the daemon. */
export interface McpBroker {
  /** The servers of one provider process. `isActive`: whether that process is starting or has a run. */
  open(servers: Record<string, McpServer>, process: { resolve: Resolve; isActive(): boolean }): Promise<McpAccess>;
  close(): Promise<void>;
}

export interface McpAccess {
  mcp: ProviderSpec["mcp"];
  /** Why each remote server that is out of reach could not be used. */
  problems: ReadonlyMap<string, string>;
  /** Ends the token, and the process's sessions with remote servers. */
  close(): void;
}

interface Grant {
  relays: Map<string, { relay: Relay; credentials: Redactor }>;
  isActive(): boolean;
  openedAt: number;
  problems: Map<string, string>;
}

export function createMcpBroker({ log, redactor }: { log: Logger; redactor: Redactor }): McpBroker {
  const grants = new Map<string, Grant>();
  const http = createServer((request, response) => void serve(grants, request, response, log));
  let listening: Promise<string> | undefined;

  async function listen(): Promise<string> {
    await once(http.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  }

  async function revoke(token: string): Promise<void> {
    const relays = [...(grants.get(token)?.relays.values() ?? [])];
    grants.delete(token);
    await Promise.allSettled(relays.map(({ relay }) => relay.close()));
  }

  return {
    async open(servers, { resolve, isActive }) {
      const token = `crewline_mcp_${randomBytes(24).toString("hex")}`;
      const grant: Grant = { relays: new Map(), isActive, openedAt: performance.now(), problems: new Map() };
      const mcp: ProviderSpec["mcp"] = {};
      for (const [name, written] of Object.entries(servers)) {
        if ("command" in written) {
          mcp[name] = {
            command: written.command.map((part) => resolve(part)),
            env: resolveValues(written.env, resolve),
          };
          continue;
        }
        const { server, variables, logins } = resolveServer(written, resolve);
        redactor.add(logins);
        const credentials = createRedactor([...variables, ...logins], { shapes: false });
        // The SDK is slow to load, and most agents have no remote server.
        const { createRelay } = await import("./relay.ts");
        grant.relays.set(`/${name}`, { relay: createRelay(name, server, credentials, log), credentials });
        listening ??= listen();
        mcp[name] = { url: `${await listening}/${name}`, headers: { Authorization: `Bearer ${token}` } };
      }
      grants.set(token, grant);
      return { mcp, problems: grant.problems, close: () => void revoke(token) };
    },
    async close() {
      await listening;
      http.close().closeAllConnections();
      await Promise.all([...grants.keys()].map(revoke));
    },
  };
}

async function serve(
  grants: Map<string, Grant>,
  request: IncomingMessage,
  response: ServerResponse,
  log: Logger,
): Promise<void> {
  const refuse = (status: number, message: string): void => {
    if (!response.headersSent) response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }));
  };
  // Not 401, which sends a provider looking for a login page.
  const grant = grants.get(request.headers.authorization?.replace(/^Bearer /i, "") ?? "");
  if (!grant || !(grant.isActive() || performance.now() - grant.openedAt < DISCOVERY_MS)) return refuse(403, INACTIVE);
  const path = request.url ?? "";
  const target = grant.relays.get(path);
  if (!target) return refuse(404, "This agent has no such MCP server.");
  if (request.method !== "POST") return refuse(405, "Only POST is supported.");
  try {
    await target.relay.handle(request, response, (method) => {
      if (!grant.isActive() && !method.endsWith("/list")) throw new UserError(INACTIVE);
    });
    grant.problems.delete(path);
  } catch (error) {
    const reason = target.credentials.redact(messageOf(error));
    log.warn({ reason }, "An MCP server is unavailable");
    grant.problems.set(path, reason);
    refuse(502, reason);
  }
}
