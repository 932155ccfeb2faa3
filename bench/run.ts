// `npm run bench` runs every measure; `npm run bench -- NAME…` runs those.
import { cpus, loadavg } from "node:os";
import { type Measure, percentile, type Row, stopServer } from "./measure.ts";

const MEASURES: Record<string, () => Promise<{ measure: Measure }>> = {
  "agent-start": () => import("./agent-start.ts"),
  squad: () => import("./squad.ts"),
  "in-run": () => import("./in-run.ts"),
  checkout: () => import("./checkout.ts"),
  "daemon-memory": () => import("./daemon-memory.ts"),
  garbage: () => import("./garbage.ts"),
  connectors: () => import("./connectors.ts"),
  queue: () => import("./queue.ts"),
  "large-mirror": () => import("./large-mirror.ts"),
  load: () => import("./load.ts"),
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASURES);
const unknown = chosen.filter((name) => !MEASURES[name]);
if (unknown.length > 0)
  throw new Error(`No measure ${unknown.join(", ")}. There are: ${Object.keys(MEASURES).join(", ")}.`);

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`);
try {
  for (const name of chosen) {
    const { measure } = await MEASURES[name]!();
    console.log(`\n### ${name}\n\n${measure.method}\n`);
    console.log("| Measure | Median | p99 | Baseline | Its median | Ratio | Target |\n|---|--:|--:|---|--:|--:|---|");
    for await (const row of measure.run()) console.log(`| ${cells(row).join(" | ")} |`);
  }
} finally {
  await stopServer();
}

function cells({ name, unit, samples, baseline, target }: Row) {
  const show = (value: number) =>
    `${Number(value.toPrecision(3)).toLocaleString("en-US")}${unit === "count" ? "" : ` ${unit}`}`;
  const ours = percentile(samples, 0.5);
  const theirs = baseline ? percentile(baseline.samples, 0.5) : Number.NaN;
  const ratio = target && "sooner" in target ? theirs / ours : ours / theirs;
  return [
    name,
    show(ours),
    samples.length > 1 ? show(percentile(samples, unit === "runs/s" ? 0.01 : 0.99)) : "",
    ...(baseline ? [baseline.name, show(theirs), describeRatio(unit, ours / theirs)] : ["", "", ""]),
    target ? verdict(target, ours, ratio, show) : "",
  ];
}

function verdict(target: NonNullable<Row["target"]>, ours: number, ratio: number, show: (value: number) => string) {
  const judge = (met: boolean, aim: string) => `${aim}: ${met ? "met" : "missed"}`;
  if ("sooner" in target) return judge(ratio >= target.sooner, `${target.sooner}× sooner`);
  if ("times" in target) return judge(ratio >= target.times, `${target.times}×`);
  if ("within" in target) return judge(ratio <= target.within, `within ${target.within}×`);
  return judge(ours <= target.under, `at most ${show(target.under)}`);
}

function describeRatio(unit: Row["unit"], ratio: number) {
  const times = (factor: number) => `${factor.toFixed(factor < 10 ? 2 : 0)}×`;
  if (unit !== "ms") return times(ratio);
  return ratio < 1 ? `${times(1 / ratio)} sooner` : `${times(ratio)} as long`;
}
