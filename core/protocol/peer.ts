import { JSONRPCClient, JSONRPCErrorException, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import type { WebSocket } from "ws";
import { z } from "zod";
import { messageOf, UserError } from "../errors.ts";
import type { Logger } from "../log.ts";

type Methods = Record<string, { params: z.ZodType; result?: unknown }>;
type Result<Method extends Methods[string]> = Exclude<Method["result"], undefined>;

export type Handlers<Served extends Methods> = {
  [Name in keyof Served]: (params: z.output<Served[Name]["params"]>) => Promise<Result<Served[Name]>>;
};

export interface Peer<Remote extends Methods> {
  /** Rejects with a `UserError` when the other side refuses for good. Any other failure is worth another try. */
  call<Name extends keyof Remote & string>(
    name: Name,
    params: z.input<Remote[Name]["params"]>,
  ): Promise<Result<Remote[Name]>>;
}

const REFUSED = 1;

/** Speaks JSON-RPC both ways over an open socket. */
export function connectPeer<Served extends Methods, Remote extends Methods>(
  socket: WebSocket,
  served: Served,
  handlers: Handlers<Served>,
  log: Logger,
): Peer<Remote> {
  const rpc = new JSONRPCServerAndClient(
    // A method's failure is logged below, where its run is known.
    new JSONRPCServer({ errorListener: () => {} }),
    new JSONRPCClient(
      (message) =>
        new Promise((resolve, reject) => {
          socket.send(JSON.stringify(message), (error) => (error ? reject(error) : resolve()));
        }),
    ),
    { errorListener: (message) => log.warn(message) },
  );
  for (const [name, { params }] of Object.entries(served)) {
    const handle = handlers[name] as (params: unknown) => Promise<unknown>;
    rpc.addMethod(name, async (given) => {
      try {
        return await handle(params.parse(given));
      } catch (error) {
        const refused = error instanceof UserError || error instanceof z.ZodError;
        if (refused) throw new JSONRPCErrorException(messageOf(error), REFUSED);
        log.error({ err: error, run: Object(given).run }, `${name} failed`);
        throw error;
      }
    });
  }
  socket.on("message", async (data) => {
    try {
      await rpc.receiveAndSend(JSON.parse(data.toString()));
    } catch (error) {
      log.debug({ err: error }, "a protocol message could not be read or answered");
    }
  });
  socket.on("close", () => rpc.rejectAllPendingRequests("The connection between bot and daemon closed."));
  return {
    async call(name, params) {
      try {
        return await rpc.request(name, params);
      } catch (error) {
        throw error instanceof JSONRPCErrorException && error.code === REFUSED ? new UserError(error.message) : error;
      }
    },
  };
}
