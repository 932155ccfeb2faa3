// The least that speaks the Agent Client Protocol. It writes to the pipe in its argument the moment that it has a prompt.
import { openSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";

const pipe = openSync(process.argv[2], "w");
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") send({ id, result: { protocolVersion: 1 } });
  if (method === "session/new") send({ id, result: { sessionId: "only" } });
  if (method !== "session/prompt") continue;
  writeSync(pipe, "\n");
  const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "done" } };
  send({ method: "session/update", params: { sessionId: params.sessionId, update } });
  send({ id, result: { stopReason: "end_turn" } });
}
