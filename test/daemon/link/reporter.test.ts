import { expect, test } from "vitest";
import { createRedactor } from "../../../core/redaction.ts";
import { Reporter } from "../../../daemon/link/reporter.ts";
import { log, until } from "../scripted-bot.ts";

/** A reporter whose calls stay open until the test answers them. */
function startReporter() {
  const calls: { params: any; answer(result: null): void }[] = [];
  const call: any = (_name: string, params: any) => new Promise((answer) => calls.push({ params, answer }));
  const reporter = new Reporter("run", { call }, createRedactor(), log);
  return { calls, reporter, say: (text: string) => reporter.event({ type: "error", text }) };
}

test("the first event goes alone, those that come meanwhile go together, and the unanswered stay for the end", async () => {
  const { calls, reporter, say } = startReporter();
  say("one");
  await until(() => calls.length === 1);
  say("two");
  say("three");
  calls[0]!.answer(null);
  await until(() => calls.length === 2);
  say("four");
  const { batches } = reporter.end({ state: "completed", text: "" });
  expect(batches[0]).toEqual(calls[1]!.params);
  const numbered = [calls[0]!.params, ...batches].map(({ from, events }) => [
    from,
    ...events.map(({ text }: any) => text),
  ]);
  expect(numbered).toEqual([
    [1, "one"],
    [2, "two", "three"],
    [4, "four"],
  ]);
});
