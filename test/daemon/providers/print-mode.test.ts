import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { ProviderName } from "../../../core/providers.ts";
import { openPair } from "./pair.ts";

// Cursor and Antigravity are not on npm. A script stands in for them, and prints what their documentation shows.
const SCRIPT = `printf '%s\\n' "$@" > args; cat > stdin; cat ~/.cursor/mcp.json ~/.gemini/config/mcp_config.json > servers 2> /dev/null
printf %s "$PRINT"; printf %s "$COMPLAIN" >&2; [ -z "$COMPLAIN" ]`;

async function run(name: ProviderName, lines: object[], options: any = {}) {
  const pair = await openPair(name);
  onTestFinished(pair.close);
  pair.defaults.agent = { command: ["sh", "-c", SCRIPT, name] };
  const env = { PRINT: lines.map((line) => JSON.stringify(line)).join("\n"), COMPLAIN: options.stderr };
  const ended = await (await pair.start({ ...options, env })).turn("--fix it");
  const read = (file: string) => readFileSync(join(pair.cwd, file), "utf8");
  return { ...ended, pair, read, args: read("args").replaceAll("\n", " ") };
}

test("Cursor gets its prompt on stdin, and replies with its last message", async () => {
  const said = (text: string) => ({ type: "assistant", message: { content: [{ type: "text", text }] } });
  const shell = (subtype: string, result?: object) => ({
    ...{ type: "tool_call", subtype, call_id: "1" },
    tool_call: { toolCallId: "1", shellToolCall: { args: { command: "ls" }, result } },
  });
  const { result, events, session, args, read, pair } = await run(
    "cursor",
    [
      { type: "system", subtype: "init", session_id: "chat" },
      ...["Let me ", "see."].map((text) => ({ type: "thinking", subtype: "delta", text })),
      said("Looking."),
      shell("started"),
      shell("completed", { success: { stdout: "a.ts" } }),
      said("One file."),
      { type: "result", is_error: false, result: "Looking.One file.", usage: { inputTokens: 5, outputTokens: 2 } },
    ],
    { session: "chat", agent: { model: "fast" }, mcp: { docs: { command: ["docs"], env: {} } } },
  );
  expect({ result, session }).toEqual({ result: { state: "completed", text: "One file." }, session: "chat" });
  expect(events).toEqual([
    { type: "thinking", text: "Let me see." },
    { type: "text", text: "Looking." },
    { type: "tool_call", id: "1", name: "shell", input: "ls" },
    { type: "tool_result", id: "1", output: '{"stdout":"a.ts"}', isError: false },
    { type: "text", text: "One file." },
    { type: "usage", usage: { input: 5, output: 2, cacheRead: 0, cacheWrite: 0 } },
  ]);
  expect(args).toMatch(/^-p --output-format stream-json .* --trust --approve-mcps --resume chat --model fast $/);
  expect(read("stdin")).toBe("--fix it");
  expect(JSON.parse(read("servers"))).toEqual({ mcpServers: { docs: { command: "docs", args: [], env: {} } } });
  expect(existsSync(join(pair.environment.home, ".cursor/mcp.json"))).toBe(false);
});

test("Antigravity gets its prompt as a message, and counts its steps, not its whole conversation", async () => {
  const step = (step_index: number, state: string, rest: object) => ({
    event: "step_update",
    step_update: { step_index, state, ...rest },
  });
  const tool = { step_type: "tool", tool_name: "run_command" };
  const { result, events, session, args, read } = await run(
    "antigravity",
    [
      { event: "init", conversation_id: "talk" },
      step(7, "ACTIVE", { ...tool, tool_info: { parameters: { CommandLine: "ls" } } }),
      step(7, "ERROR", { ...tool, tool_info: { error: { message: "no ls" } } }),
      step(8, "ACTIVE", { step_type: "agent_response", text_delta: "It fa" }),
      step(8, "DONE", {
        step_type: "agent_response",
        text_delta: "iled.",
        usage: { input_tokens: 5, output_tokens: 2 },
      }),
      { event: "result", result: { status: "SUCCESS", response: "It failed.", usage: { input_tokens: 900 } } },
    ],
    { session: "talk", agent: { thinking: "max" }, mcp: { docs: { url: "http://broker/docs", headers: { A: "b" } } } },
  );
  expect({ result, session }).toEqual({ result: { state: "completed", text: "It failed." }, session: "talk" });
  expect(events).toEqual([
    { type: "tool_call", id: "7", name: "run_command", input: '{"CommandLine":"ls"}' },
    { type: "tool_result", id: "7", output: "no ls", isError: true },
    { type: "usage", usage: { input: 5, output: 2, cacheRead: 0, cacheWrite: 0 } },
    { type: "text", text: "It failed." },
  ]);
  expect(args).toMatch(/^--input-format stream-json .* --conversation talk --effort high $/);
  expect(JSON.parse(read("servers")).mcpServers).toEqual({
    docs: { serverUrl: "http://broker/docs", headers: { A: "b" } },
  });
  expect(JSON.parse(read("stdin"))).toEqual({ event: "user", message: { role: "user", content: "--fix it" } });
});

test.each([
  ["cursor", [], { stderr: "Error: Authentication required." }, { failure: { kind: "login" } }],
  ["cursor", [], { stderr: "Chat abc not found", session: "abc" }, { state: "resume_rejected" }],
  ["cursor", [{ type: "system" }], {}, { failure: { message: "Cursor exited with code 0." } }],
  [
    "antigravity",
    [{ event: "result", result: { status: "ERROR", error: "Quota exceeded" } }],
    {},
    { failure: { kind: "quota" } },
  ],
] as const)("%s does not succeed after %j %j", async (name, lines, options, expected) => {
  expect((await run(name, [...lines], options)).result).toMatchObject(expected);
});
