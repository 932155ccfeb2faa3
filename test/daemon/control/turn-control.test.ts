import { EventEmitter } from "node:events";
import { pino } from "pino";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createRedactor } from "../../../core/redaction.ts";
import { TurnControl } from "../../../daemon/control/turn-control.ts";
import type { TurnObserver } from "../../../daemon/providers/provider.ts";
import { Watchdog } from "../../../daemon/runs/watchdog.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const settle = () => vi.advanceTimersByTimeAsync(0);
const steer = (wake: number) => ({
  wake,
  comment: { id: "1", author: { kind: "person", name: "ada" }, trusted: true, body: `steer ${wake}`, files: [] },
});

/** A turn that never ends, between a provider and a bot that the test plays. */
function startTurn() {
  const news = { steers: [] as object[], answers: [] as object[] };
  const call = vi.fn(async (_name: string, _params: any) => news);
  const link = Object.assign(new EventEmitter(), { persistent: () => ({ call }) });
  const [fail, update] = [vi.fn(), vi.fn()];
  const watchdog = new Watchdog({ idleMs: 60_000, toolCallMs: 60_000, runMs: 10 ** 8 }, {} as any, fail);
  const process = { steer: vi.fn(async (_text: string) => true), answer: vi.fn(), close: vi.fn(async () => {}) };
  const claim = { run: "run", agent: { approvals: ["rm"] }, thread: {} };
  const workspace = { link, redactor: createRedactor(["hunter2-hunter2"]) };
  const run = { claim, workspace, watchdog, reporter: { update }, log: pino({ level: "silent" }) };
  let observer!: Required<TurnObserver>;
  watchdog.running(() => 0);
  void new TurnControl(run as any, process as any, "/").during({ onEvent() {} } as any, (given) => {
    observer = given as typeof observer;
    return new Promise(() => {});
  });
  return { news, call, link, fail, update, process, observer };
}

test("waiting for approval is no stall, an answer whose push was lost is found, and silence counts again after it", async () => {
  const { news, call, fail, process, observer } = startTurn();
  observer.onApproval({ id: "a", tool: "Bash", input: "rm hunter2-hunter2" });
  await vi.advanceTimersByTimeAsync(600_000);
  const request = call.mock.calls[0]![1];
  expect([request.input, fail.mock.calls, process.answer.mock.calls]).toEqual(["rm [redacted]", [], []]);
  news.answers.push({ id: request.id, approved: true });
  await vi.advanceTimersByTimeAsync(10_000);
  expect([process.answer.mock.calls, fail.mock.calls]).toEqual([[["a", true]], []]);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(fail).toHaveBeenCalledWith(expect.objectContaining({ kind: "stalled" }));
});

test("a steer is given once however often it is announced, and again only if the provider refused it", async () => {
  const { news, link, update, process, observer } = startTurn();
  news.steers.push(steer(1));
  link.emit("attend", "run");
  link.emit("up");
  await settle();
  process.steer.mockResolvedValueOnce(false);
  news.steers.push(steer(2));
  link.emit("attend", "run");
  await settle();
  expect(update.mock.calls).toEqual([[{ steered: [1] }]]);
  observer.onEvent({ type: "text", text: "Working." });
  await settle();
  expect(process.steer.mock.calls.map(([text]) => text.match(/steer \d/g))).toEqual([
    ["steer 1"],
    ["steer 2"],
    ["steer 2"],
  ]);
  expect(update).toHaveBeenLastCalledWith({ steered: [1, 2] });
});
