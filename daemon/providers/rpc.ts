import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import type { Logger } from "../../core/log.ts";
import type { Line } from "./long-lived.ts";

export interface Rpc {
  /** Rejects with a `JSONRPCErrorException`. */
  request(method: string, params: object): Promise<unknown>;
  notify(method: string, params?: object): void;
  receive(message: object): void;
}

/** JSON-RPC with a CLI. Its requests for any method but `methods` are answered with "method not found". */
export function createRpc(line: Line, log: Logger, methods: Record<string, (params: unknown) => unknown>): Rpc {
  const errorListener = (message: string, data: unknown): void => log.debug({ data }, message);
  const client = new JSONRPCClient((message) => line.send(message));
  const peer = new JSONRPCServerAndClient(new JSONRPCServer({ errorListener }), client, { errorListener });
  for (const [name, method] of Object.entries(methods)) peer.addMethod(name, method);
  return {
    request: async (method, params) => peer.request(method, params),
    notify: (method, params) => peer.notify(method, params),
    // Codex leaves the version out. A malformed message has been logged by then.
    receive: (message) => void peer.receiveAndSend({ jsonrpc: "2.0", ...message }).catch(() => {}),
  };
}
