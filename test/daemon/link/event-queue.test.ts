import fc from "fast-check";
import { expect, test } from "vitest";
import type { RunEvent } from "../../../core/protocol/run-events.ts";
import { createRedactor } from "../../../core/redaction.ts";
import { EventQueue } from "../../../daemon/link/event-queue.ts";

const SECRET = "correct-horse-battery";

function takeAll(queue: EventQueue): RunEvent[][] {
  const batches = [];
  for (let batch = queue.takeBatch(); batch.length > 0; batch = queue.takeBatch()) batches.push(batch);
  return batches;
}

const textOf = (events: RunEvent[]) => events.map((event) => (event.type === "text" ? event.text : "")).join("");

test("a secret is masked however the text is split and whenever batches are taken", () => {
  const text = `use ${SECRET} and correct it`;
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.integer({ min: 1, max: 9 }), fc.boolean())), (steps) => {
      const queue = new EventQueue(createRedactor([SECRET]));
      const sent: RunEvent[] = [];
      let offset = 0;
      for (const [length, take] of steps) {
        queue.add({ type: "text", text: text.slice(offset, offset + length) });
        offset += length;
        if (take) sent.push(...queue.takeBatch());
      }
      queue.add({ type: "text", text: text.slice(offset) });
      queue.end();
      expect(textOf([...sent, ...takeAll(queue).flat()])).toBe("use [redacted] and correct it");
    }),
    { seed: 1 },
  );
});

test("events keep their order and their whole text", () => {
  const events: RunEvent[] = [
    { type: "thinking", text: "is it correct" },
    { type: "text", text: "it is correct" },
    { type: "tool_call", id: "1", name: "Bash", input: "ls" },
  ];
  const queue = new EventQueue(createRedactor([SECRET]));
  for (const event of events) queue.add({ ...event });
  expect(queue.takeBatch()).toEqual(events);
});

test("tool calls, results and errors are redacted", () => {
  const queue = new EventQueue(createRedactor([SECRET]));
  queue.add({ type: "tool_call", id: "1", name: "Bash", input: SECRET });
  queue.add({ type: "tool_result", id: "1", output: SECRET, isError: false });
  queue.add({ type: "error", text: SECRET });
  expect(queue.takeBatch()).toMatchObject([{ input: "[redacted]" }, { output: "[redacted]" }, { text: "[redacted]" }]);
});

test("a long result keeps its start and end, and a secret at the cut is not half shown", () => {
  const queue = new EventQueue(createRedactor([SECRET]));
  const output = `${"a ".repeat(32_763)}${SECRET}${" b".repeat(500_000)} end`;
  queue.add({ type: "tool_result", id: "1", output, isError: false });
  const [sent] = queue.takeBatch() as any;
  expect(sent.output).toMatch(/^a a .*\[redacted\]\n\[\d+ characters left out\]\n.* end$/);
  expect(sent.output.length).toBeLessThan(132_000);
});

test("when nothing can be sent, old output gives way, and usage and the last events stay", () => {
  const queue = new EventQueue(createRedactor());
  const usage: RunEvent = { type: "usage", usage: { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 } };
  queue.add(usage);
  for (let line = 1; line <= 100; line++) queue.add({ type: "text", text: `${". ".repeat(25_000)}${line}\n` });
  queue.end();
  const batches = takeAll(queue);
  const events = batches.flat();
  expect(events.slice(0, 2)).toEqual([
    { type: "error", text: expect.stringMatching(/^\d+ events are left out/) },
    usage,
  ]);
  expect(textOf(events).slice(-4)).toBe("100\n");
  expect(textOf(events).length).toBeLessThan(4 * 2 ** 20);
  for (const batch of batches) expect(JSON.stringify(batch).length).toBeLessThan(2 ** 20);
});
