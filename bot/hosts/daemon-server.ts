import type { IncomingMessage, Server } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { DAEMON_PATH, MAX_MESSAGE_BYTES } from "../../core/protocol/methods.ts";
import type { Settings } from "../../core/settings.ts";
import type { RunApi } from "../api/app.ts";
import type { Bot } from "../bot.ts";
import { serveDaemon } from "./daemon-session.ts";
import { bearerOf, hostOfToken, isSameToken } from "./tokens.ts";

/** Lets in daemons that have the workspace's token or one of their own. Gives a function that drops them all. */
export function acceptDaemons(bot: Bot, server: Server, settings: Settings, runApi: RunApi): () => void {
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });

  async function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    if (request.url?.split("?")[0] !== DAEMON_PATH) return turnAway(socket, "404 Not Found");
    const token = bearerOf(request.headers.authorization);
    const shared = isSameToken(token, settings.daemonToken);
    const hostName = shared ? undefined : await hostOfToken(bot, token);
    if (!shared && !hostName) return turnAway(socket, "401 Unauthorized");
    sockets.handleUpgrade(request, socket, head, (webSocket) => {
      serveDaemon(bot, webSocket, {
        workspace: settings.databaseSchema,
        runApi,
        own: hostName ? { hostName, token } : undefined,
      });
    });
  }

  server.on("upgrade", (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    upgrade(request, socket, head).catch(() => turnAway(socket, "503 Service Unavailable"));
  });
  return () => {
    sockets.close();
    for (const socket of sockets.clients) socket.terminate();
  };
}

function turnAway(socket: Duplex, status: string): void {
  socket.end(`HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`);
}
