import fc from "fast-check";
import { expect, test } from "vitest";
import type { RunEvent } from "../../../core/protocol/run-events.ts";
import { AcpUpdates } from "../../../daemon/providers/drivers/acp-updates.ts";
import { Turn } from "../../../daemon/providers/turn.ts";

const chunk = (text: string) => ({ update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } } });
const tool = (toolCallId: string, sessionUpdate: string, status: string) => ({
  update: { sessionUpdate, toolCallId, status },
});

test("makes one event of each streamed message and replies with the last, whatever else arrives", () => {
  const pieces = fc.array(fc.string()).map((rest) => ["Said", ...rest]);
  const noise = fc.oneof(fc.jsonValue(), fc.record({ update: fc.record({ sessionUpdate: fc.string() }) }));
  fc.assert(
    fc.property(fc.array(pieces, { minLength: 1 }), noise, (messages, other) => {
      const events: RunEvent[] = [];
      const turn = new Turn({ onEvent: (event) => events.push(event), onActivity() {}, onSession() {} });
      const updates = new AcpUpdates(turn, {});
      for (const [index, message] of messages.entries()) {
        updates.read(tool(`${index}`, "tool_call", "pending"));
        updates.read(tool(`${index}`, "tool_call_update", "in_progress"));
        updates.read(tool(`${index}`, "tool_call_update", "completed"));
        for (const update of message.flatMap((piece) => [chunk(piece), other])) updates.read(update);
      }
      expect(turn.completed()).toEqual({ state: "completed", text: messages.at(-1)!.join("") });
      expect(events).toMatchObject(
        messages.flatMap((message, index) => [
          { type: "tool_call", id: `${index}` },
          { type: "tool_result", id: `${index}` },
          { type: "text", text: message.join("") },
        ]),
      );
    }),
    { seed: 7, numRuns: 50 },
  );
});
