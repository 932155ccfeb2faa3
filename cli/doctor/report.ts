import { readEnvironment } from "../../core/environment.ts";
import { paint, plain, print, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";
import { examine } from "./doctor.ts";
import type { Finding } from "./finding.ts";

const MARKS: Record<Finding["status"], [Parameters<typeof paint>[0], string]> = {
  ok: ["green", "✓"],
  warning: ["yellow", "!"],
  failed: ["red", "✗"],
  skipped: ["dim", "-"],
};

/** Prints each area as soon as it and those above it are done. Says whether nothing failed. */
export async function runDoctor(json: boolean): Promise<boolean> {
  const checks: (Finding & { area: string })[] = [];
  const examination = await withProgress("Checking the configuration", examine(readEnvironment()));
  for (const [area, pending] of Object.entries(examination)) {
    const findings = await withProgress(`Checking: ${area}`, pending);
    checks.push(...findings.map((finding) => ({ area: area.toLowerCase(), ...finding })));
    if (!json && findings.length > 0) print([paint("bold", area), ...findings.map(formatFinding)].join("\n"));
  }
  const count = (wanted: Finding["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const [failures, warnings] = [count("failed"), count("warning")];
  if (json) printJson({ ok: failures === 0, checks });
  else print(`\n${failures + warnings === 0 ? "All is well." : `Failed: ${failures}. Warnings: ${warnings}.`}`);
  return failures === 0;
}

function formatFinding({ status, message }: Finding): string {
  return `  ${paint(...MARKS[status])} ${plain(message).replaceAll("\n", "\n    ")}`;
}
