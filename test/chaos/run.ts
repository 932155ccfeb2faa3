import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { z } from "zod";
import { runChaos } from "./chaos.ts";

const program = new Command("npm run chaos --").description("break the built product under load, and check it");
const atLeast = (least: number) => (text: string) =>
  z.coerce.number().int().min(least).safeParse(text).data ??
  program.error(`"${text}" is not a whole number from ${least}.`);
const options = program
  .requiredOption("--seed <n>", "decides the mentions and faults, though not the timing", atLeast(0))
  .option("--mentions <n>", "how many mentions", atLeast(1), 10_000)
  .option("--faults <n>", "how many faults", atLeast(0), 200)
  .option("--rate <n>", "mentions a second", atLeast(1), 20)
  .option("--per-thread <n>", "mentions in a thread, on average", atLeast(1), 40)
  .option("--embedded", "one `crewline start` in place of two bots, three daemons and a Postgres server")
  .parse()
  .opts<{ seed: number; mentions: number; faults: number }>();

const interrupted = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupted.abort());
const evidence = join(tmpdir(), `crewline-chaos-${options.seed}-${process.pid}`);
const say = (line: string) => console.error(`${new Date().toISOString().slice(11, 19)} ${line}`);
const { violations, ...figures } = await runChaos({ ...options, evidence, say, signal: interrupted.signal });

console.log(JSON.stringify({ ...options, ...figures }, null, 2));
for (const violation of violations.slice(0, 50)) console.log(`VIOLATION: ${violation}`);
console.log(violations.length > 0 ? `${violations.length} violations. See ${evidence}` : "No violation.");
process.exit(violations.length > 0 ? 1 : 0);
