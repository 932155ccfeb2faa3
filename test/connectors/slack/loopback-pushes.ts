import { createHmac, randomUUID } from "node:crypto";
import type { Server } from "node:http";
import { WebSocketServer } from "ws";

export const SIGNING_SECRET = "loopback-signing-secret";

type Kind = "events_api" | "interactive" | "slash_commands";

export function signedRequest(body: string, { secret = SIGNING_SECRET, ageSeconds = 0 } = {}) {
  const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
  const headers = {
    "content-type": body.startsWith("{") ? "application/json" : "application/x-www-form-urlencoded",
    "x-slack-request-timestamp": timestamp,
    "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
  };
  return new Request("http://127.0.0.1/webhooks/slack", { method: "POST", headers, body });
}

/** How the loopback Slack reaches the app: Socket Mode, or signed requests once `deliver` is set. */
export function createPushes(server: Server) {
  const sockets = new WebSocketServer({ server });
  const waiting = new Map<string, (answer: any) => void>();
  sockets.on("connection", (socket) => {
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const { envelope_id, payload } = JSON.parse(String(data));
      waiting.get(envelope_id)?.(payload);
    });
    socket.send(JSON.stringify({ type: "hello" }));
  });

  const pushes = {
    on: true,
    deliver: undefined as ((request: Request) => Promise<Response>) | undefined,
    sockets: sockets.clients,
    /** Resolves with the app's answer once it acknowledges, and never if it does not. */
    send(type: Kind, payload: any) {
      return new Promise<any>((acknowledged) => {
        if (!pushes.on) return;
        const envelope_id = randomUUID();
        waiting.set(envelope_id, acknowledged);
        [...sockets.clients].at(-1)?.send(JSON.stringify({ type, envelope_id, payload }));
        const json = JSON.stringify(payload);
        const form = new URLSearchParams(type === "interactive" ? { payload: json } : payload);
        pushes
          .deliver?.(signedRequest(type === "events_api" ? json : String(form)))
          .then(async (response) => response.ok && acknowledged(JSON.parse((await response.text()) || "{}")))
          .catch(() => {});
      });
    },
    event(event: object) {
      return pushes.send("events_api", { type: "event_callback", team_id: "T1", event_id: randomUUID(), event });
    },
  };
  return pushes;
}
