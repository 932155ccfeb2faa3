import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Failure } from "../../../core/protocol/run-events.ts";
import { Watchdog } from "../../../daemon/runs/watchdog.ts";

const MINUTE = 60_000;
let failures: Failure[];

function watch(limits = {}, host = {}) {
  failures = [];
  const usual = { idleMs: 30 * MINUTE, toolCallMs: 120 * MINUTE, runMs: 240 * MINUTE };
  return new Watchdog({ ...usual, ...limits }, { name: "builder", preparation: MINUTE, ...host }, (f) =>
    failures.push(f),
  );
}

function after(minutes: number): string[] {
  vi.advanceTimersByTime(minutes * MINUTE);
  return failures.map(({ kind }) => kind);
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("silence is counted from the last sign of life, and the total from the start", () => {
  const watchdog = watch();
  watchdog.running(() => 0);
  for (let step = 0; step < 11; step++) {
    expect(after(20)).toEqual([]);
    watchdog.onActivity();
  }
  expect(after(20)).toEqual(["timeout"]);
});

test("the longer limit holds until the last open tool call has its result", () => {
  const watchdog = watch();
  watchdog.running(() => 0);
  for (const id of ["a", "b"]) watchdog.onEvent({ type: "tool_call", id, name: "Bash", input: "" });
  watchdog.onEvent({ type: "tool_result", id: "a", output: "", isError: false });
  expect(after(119)).toEqual([]);
  watchdog.onEvent({ type: "tool_result", id: "b", output: "", isError: false });
  expect(after(30)).toEqual(["stalled"]);
  expect(failures[0]?.message).toMatch(/silent for 30m.*limits\.idle/);
});

test("preparation has its own limit, which waiting for a directory does not use up", () => {
  const watchdog = watch();
  watchdog.preparing();
  watchdog.stop();
  expect(after(1000)).toEqual([]);
  watchdog.preparing();
  expect(after(1)).toEqual(["preparation_timeout"]);
});

test("a limit of a year does not fire at once", () => {
  const year = 365 * 24 * 60 * MINUTE;
  watch({ idleMs: year, runMs: year }).running(() => 0);
  expect(after(1000)).toEqual([]);
});
