// An ACP agent built on the protocol's own SDK. It replies with what it was told, as JSON.
import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream, RequestError } from "@agentclientprotocol/sdk";

const told = { args: process.argv.slice(2), settings: {} };
const choices = (...values) => values.map((value) => ({ value, name: value }));
const configOptions = [
  { id: "llm", name: "Model", category: "model", type: "select", currentValue: "a", options: choices("a", "b") },
  {
    id: "depth",
    name: "Depth",
    category: "thought_level",
    type: "select",
    currentValue: "low",
    options: choices("low", "xhigh"),
  },
];

function open({ mcpServers }) {
  if (process.env.LOGGED_OUT) throw RequestError.authRequired();
  told.mcpServers = mcpServers;
  return { sessionId: "known", configOptions };
}

agent({ name: "scripted" })
  .onRequest("initialize", () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }))
  .onRequest("session/new", ({ params }) => open(params))
  .onRequest("session/load", ({ params }) => {
    const session = open(params);
    if (params.sessionId !== session.sessionId) throw RequestError.resourceNotFound();
    return session;
  })
  .onRequest("session/set_config_option", ({ params }) => {
    told.settings[params.configId] = params.value;
    return { configOptions };
  })
  .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client }) => {
    const texts = prompt.map((block) => block.text);
    if (texts.at(-1) === "crash") process.stderr.write("out of cheese", () => process.exit(2));
    if (texts.at(-1) === "crash") await new Promise(() => {});
    const file = process.env.SHOW_FILE && readFileSync(`${process.env.HOME}/${process.env.SHOW_FILE}`, "utf8");
    const reply = JSON.stringify({ ...told, texts, file, variables: Object.keys(process.env) });
    for (const text of [reply.slice(0, 9), reply.slice(9)]) {
      const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
      await client.notify("session/update", { sessionId, update });
    }
    return { stopReason: texts.at(-1) === "loop" ? "max_turn_requests" : "end_turn" };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
