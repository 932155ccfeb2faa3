import { withMentionLabels } from "../core/mention-links.ts";
import type { CommentView, RoutedView, TargetView } from "../core/protocol/api.ts";
import type { Usage } from "../core/protocol/run-events.ts";
import { INSIDE_RUN } from "./client.ts";
import { paint, plain } from "./output.ts";

const COLOURS: Record<string, "green" | "red" | "yellow" | "dim"> = {
  completed: "green",
  done: "green",
  online: "green",
  failed: "red",
  blocked: "red",
  offline: "red",
  cancelled: "dim",
};

const MIN_WRAPPED_WIDTH = 20;

/** The API takes any unique prefix of a run's id. */
export function shortId(id: string): string {
  return id.slice(0, 8);
}

export function formatState(state: string): string {
  return paint(COLOURS[state] ?? "yellow", state);
}

/** Others' text, fit for a table's cell or a heading. */
export function oneLine(text: string | null | undefined): string {
  return plain(text ?? "")
    .replace(/\s+/g, " ")
    .trim();
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, "  ");
}

/** Columns under headings. Cells may be painted, so the caller passes others' text through `oneLine`. */
export async function formatTable(
  headings: string[],
  rows: string[][],
  columns: number = process.stdout.columns || Number.POSITIVE_INFINITY,
): Promise<string> {
  const [{ default: stringWidth }, { wrapAnsi }] = await Promise.all([
    import("fast-string-width"),
    import("fast-wrap-ansi"),
  ]);
  const table = [headings.map((heading) => paint("dim", heading)), ...rows];
  const widths = headings.map((_, column) =>
    table.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? "")), 0),
  );
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell));
  // On a terminal, a long last cell wraps within its column.
  const margin = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const room = columns - margin;
  const fit = (cell = ""): string =>
    room < MIN_WRAPPED_WIDTH || stringWidth(cell) <= room
      ? cell
      : wrapAnsi(cell, room, { hard: true }).replaceAll("\n", `\n${" ".repeat(margin)}`);
  return table.map((row) => [...row.slice(0, -1).map(pad), fit(row.at(-1))].join("  ").trimEnd()).join("\n");
}

/** The body is indented, so that nothing in it can pass for the heading of another comment. */
export function formatComment({ author, body }: Pick<CommentView, "author" | "body">, details = ""): string {
  const name = paint(author.kind === "agent" ? ["bold", "cyan"] : "bold", oneLine(author.name));
  return `${name}${details && ` ${paint("dim", details)}`}\n${formatBody(body)}`;
}

/** People see a mention link as its label. Agents need the link itself. */
export function formatBody(body: string): string {
  const text = plain(body).trimEnd();
  return indent(INSIDE_RUN ? text : withMentionLabels(text, (label) => paint("bold", label)));
}

export function formatRouted({ thread, reason, targets }: RoutedView): string {
  if (targets.length === 0) return `Nobody was woken in ${thread}: ${oneLine(reason)}`;
  return targets.map((target) => formatTarget(target, thread)).join("\n");
}

export function formatTarget({ agent, outcome, reason, run }: TargetView, thread?: string): string {
  const where = `${run ? ` as run ${shortId(run)}` : ""}${thread ? ` in ${thread}` : ""}`;
  const why = outcome === "queued" ? "" : `. ${oneLine(reason)}`;
  return `${oneLine(agent)}: ${formatState(outcome)}${where}${why}`;
}

export function formatUsage({ input, output, cacheRead, cacheWrite, costUsd }: Usage): string {
  const cost = costUsd === undefined ? "" : `, ${formatCost(costUsd)}`;
  return `${input} tokens in, ${output} out, ${cacheRead + cacheWrite} cached${cost}`;
}

export function formatCost(dollars: number): string {
  return `$${dollars.toFixed(dollars < 0.1 ? 4 : 2)}`;
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds / 1000);
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function formatAge(time: string): string {
  return `${formatDuration(Date.now() - Date.parse(time))} ago`;
}
