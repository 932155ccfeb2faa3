import { messageOf } from "../../core/errors.ts";
import type { Failure } from "../../core/protocol/run-events.ts";
import { RunFailure, type TurnResult } from "./provider.ts";

export function failed(kind: Failure["kind"], message: string): TurnResult {
  return { state: "failed", failure: { kind, message } };
}

export function failureOf(error: unknown): TurnResult {
  return error instanceof RunFailure ? { state: "failed", failure: error.failure } : failed("error", messageOf(error));
}
