import type { Command } from "commander";
import type { RoutedView } from "../core/protocol/api.ts";
import { EXIT } from "./exit-codes.ts";
import { formatRouted } from "./format.ts";
import { printResult } from "./output.ts";

/** Prints whom an action woke, and fails if one of them was blocked. */
export async function printRouted(command: Command, routed: RoutedView, done?: string): Promise<void> {
  await printResult(command, routed, () =>
    routed.targets.length === 0 && done ? done : [done ?? [], formatRouted(routed)].flat().join("\n"),
  );
  if (blockedTargets(routed).length > 0) process.exitCode = EXIT.failed;
}

export function blockedTargets({ targets }: RoutedView): string[] {
  return targets.flatMap(({ agent, outcome, reason }) =>
    outcome === "blocked" ? `${agent} was blocked: ${reason}` : [],
  );
}
