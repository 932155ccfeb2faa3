import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";

/** Discord's gateway. It never resumes a session, so that what a dropped socket misses needs a sweep. */
export function createGateway(server: Server, url: string, greeting: () => [name: string, data: object][]) {
  const sockets = new Set<WebSocket>();
  const gateway = { url: url.replace("http", "ws"), logins: 0, connections: 0, refuseNext: [] as number[] };
  let sequence = 0;
  const send = (socket: WebSocket, t: string, d: object) => socket.send(JSON.stringify({ op: 0, s: ++sequence, t, d }));

  new WebSocketServer({ server }).on("connection", (socket) => {
    gateway.connections++;
    socket.on("close", () => sockets.delete(socket)).on("error", () => {});
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 41_250 } }));
    socket.on("message", (data) => {
      const { op } = JSON.parse(String(data));
      if (op === 1) socket.send(JSON.stringify({ op: 11 }));
      if (op === 6) socket.send(JSON.stringify({ op: 9, d: false }));
      if (op !== 2) return;
      const code = gateway.refuseNext.shift();
      if (code) return socket.close(code);
      gateway.logins++;
      for (const [name, body] of greeting()) send(socket, name, body);
      sockets.add(socket);
    });
  });

  return Object.assign(gateway, {
    dispatch(name: string, data: object) {
      for (const socket of sockets) send(socket, name, data);
    },
    drop() {
      for (const socket of sockets) socket.terminate();
      sockets.clear();
    },
  });
}
