import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type RunEvent, runEventSchema } from "../../../core/protocol/run-events.ts";
import { antigravityDriver } from "../../../daemon/providers/drivers/antigravity.ts";
import { claudeDriver } from "../../../daemon/providers/drivers/claude.ts";
import { codexDriver } from "../../../daemon/providers/drivers/codex.ts";
import { cursorDriver } from "../../../daemon/providers/drivers/cursor.ts";
import { openclawDriver } from "../../../daemon/providers/drivers/openclaw.ts";
import { piDriver } from "../../../daemon/providers/drivers/pi.ts";
import { jsonLines } from "../../../daemon/providers/json-lines.ts";
import { Turn } from "../../../daemon/providers/turn.ts";
import { log } from "../../bot/driven-host.ts";

const codex = (method: string, params: object) => ({ method, params: { threadId: "", ...params } });
const step = (step_update: object) => ({ event: "step_update", step_update });

/** How each CLI prints one tool's use, and then its answer with the tokens that it took. */
const PROTOCOLS = {
  claude: {
    driver: claudeDriver,
    tool: (id, input, content) => [
      { type: "assistant", message: { content: [{ type: "tool_use", id, name: "Bash", input }] } },
      { type: "user", message: { content: [{ type: "tool_result", tool_use_id: id, content }] } },
    ],
    answer: (result) => [{ type: "result", subtype: "success", result, usage: { input_tokens: 5 } }],
  },
  codex: {
    driver: codexDriver,
    tool: (id, command, aggregatedOutput) =>
      ["item/started", "item/completed"].map((method) =>
        codex(method, { item: { type: "commandExecution", id, command, aggregatedOutput } }),
      ),
    answer: (text) => [
      codex("turn/started", { turn: { id: "t", status: "inProgress" } }),
      codex("item/completed", { item: { type: "agentMessage", text } }),
      codex("thread/tokenUsage/updated", { turnId: "t", tokenUsage: { total: {}, last: { inputTokens: 5 } } }),
      codex("turn/completed", { turn: { id: "t", status: "completed" } }),
    ],
  },
  pi: {
    driver: piDriver,
    tool: (toolCallId, args, content) => [
      { type: "tool_execution_start", toolCallId, toolName: "bash", args },
      { type: "tool_execution_end", toolCallId, result: { content } },
    ],
    answer: (content) => [
      { type: "message_end", message: { role: "assistant", content, usage: { input: 5 } } },
      { type: "agent_settled" },
    ],
  },
  cursor: {
    driver: cursorDriver,
    tool: (call_id, args, success) =>
      ["started", "completed"].map((subtype) => ({
        ...{ type: "tool_call", subtype, call_id },
        tool_call: { shellToolCall: { args, result: { success } } },
      })),
    answer: (text) => [
      { type: "assistant", message: { content: [{ text }] } },
      { type: "result", usage: { inputTokens: 5 } },
    ],
  },
  antigravity: {
    driver: antigravityDriver,
    tool: (id, parameters, output) =>
      ["ACTIVE", "DONE"].map((state) =>
        step({ step_index: Number(id), step_type: "tool", state, tool_info: { parameters, output } }),
      ),
    answer: (text_delta) => [
      step({ step_type: "agent_response", state: "DONE", text_delta, usage: { input_tokens: 5 } }),
      { event: "result", result: { status: "SUCCESS" } },
    ],
  },
  openclaw: {
    driver: openclawDriver,
    tool: (toolCallId, params, output) => [
      { report: "tool_call", toolCallId, toolName: "exec", params },
      { report: "tool_result", toolCallId, output, isError: false },
    ],
    answer: (text) => [{ payloads: [{ text }], meta: { agentMeta: { sessionId: "", usage: { input: 5 } } } }],
  },
};

async function play(driver: any, messages: any[]) {
  const events: RunEvent[] = [];
  const turn = new Turn({ onEvent: (event) => events.push(event), onActivity() {}, onSession() {} });
  const isLongLived = [claudeDriver, codexDriver, piDriver].includes(driver);
  const running = driver(isLongLived ? { send() {}, turn } : turn, { log }, { title: "It", loginFix: "" });
  let result: any;
  void running.prompt?.("go", turn).then((ended) => (result ??= ended));
  const read = jsonLines((message) => (result = running.receive(message) ?? result), running.receiveText);
  for (const message of messages) {
    read(`${JSON.stringify(message, null, driver === openclawDriver && message?.meta ? 2 : 0)}\n`);
    await new Promise(setImmediate);
  }
  return { events, result: result ?? running.finish?.() };
}

/** Every place in a JSON value, as the object or array that holds it and its key there. */
const placesIn = (value: any): [any, string][] =>
  typeof value === "object" && value
    ? Object.keys(value).flatMap((key): [any, string][] => [[value, key], ...placesIn(value[key])])
    : [];

const text = fc.string({ unit: fc.oneof(fc.string({ unit: "binary", maxLength: 1 }), fc.constantFrom("\n{\n", '"')) });
const runs = { seed: 7, numRuns: 60 };

describe.each(Object.entries(PROTOCOLS))("the stream of %s", (_name, { driver, tool, answer }) => {
  test("gives each tool's use, the reply and its tokens, whatever they hold and whatever lies between", async () => {
    const noise = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.record({ type: fc.uuid(), method: fc.uuid() }));
    const property = fc.asyncProperty(fc.array(fc.tuple(text, text)), text, noise, async (uses, words, other) => {
      const messages = uses.flatMap(([input, output], index) => [...tool(`${index}`, input, output), other]);
      const { events, result } = await play(driver, [...messages, ...answer(`Said ${words}.`)]);
      expect(result).toEqual({ state: "completed", text: `Said ${words}.` });
      expect(events.filter(({ type }) => type !== "text")).toMatchObject([
        ...uses.flatMap(([input, output], index) => [
          { type: "tool_call", id: `${index}`, input },
          { type: "tool_result", id: `${index}`, output, isError: false },
        ]),
        { type: "usage", usage: { input: 5 } },
      ]);
    });
    await fc.assert(property, runs);
  });

  test("gives only events that can be stored, with any value in any field", async () => {
    const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(undefined, -5, 1e300));
    const stream = () => [...tool("1", "ls", "a.ts"), ...answer("Done.")];
    const indexes = placesIn(stream()).map((_place, index) => index);
    const property = fc.asyncProperty(fc.constantFrom(...indexes), value, async (index, wrong) => {
      const messages = stream();
      const [holder, key] = placesIn(messages)[index]!;
      holder[key] = wrong;
      for (const event of (await play(driver, messages)).events) {
        runEventSchema.parse(event);
        for (const count of event.type === "usage" ? Object.values(event.usage) : [])
          expect(count).toSatisfy((number) => number >= 0 && number < 2 ** 53);
      }
    });
    const examples = indexes.flatMap((index): [number, number][] => [
      [index, -5],
      [index, 1e300],
    ]);
    await fc.assert(property, { ...runs, examples, numRuns: examples.length + runs.numRuns });
  });
});
