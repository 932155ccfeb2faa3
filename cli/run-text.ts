import type { RunView } from "../core/protocol/api.ts";
import type { RunEvent } from "../core/protocol/run-events.ts";
import {
  formatAge,
  formatDuration,
  formatState,
  formatTable,
  formatUsage,
  indent,
  oneLine,
  shortId,
} from "./format.ts";
import { paint, plain } from "./output.ts";

const MAX_NOTE = 100;

export async function formatRuns(runs: RunView[]): Promise<string> {
  if (runs.length === 0) return "No runs yet.";
  const table = await formatTable(
    ["RUN", "AGENT", "THREAD", "STATE", "CREATED", "TOOK", "NOTE"],
    runs.map((run) => [
      shortId(run.id),
      run.role === "leader" ? `${run.agent} (leader)` : run.agent,
      run.thread,
      formatState(run.state),
      formatAge(run.createdAt),
      timeTaken(run),
      shorten(note(run)),
    ]),
  );
  const refused = runs.flatMap(({ id, refusedPosts }) =>
    refusedPosts.map(
      ({ body, error }) => `A post of run ${shortId(id)} was refused: ${oneLine(error)}\n${indent(plain(body))}`,
    ),
  );
  return [table, ...refused].join("\n\n");
}

/** Where a run stands, in a line. */
export function formatRunSummary(run: RunView): string {
  const took = timeTaken(run);
  const facts = [took && `after ${took}`, run.usage && `(${formatUsage(run.usage)})`].filter(Boolean);
  const sentence = [`Run ${shortId(run.id)} of ${run.agent}:`, run.state, ...facts].join(" ");
  return `${sentence}. ${note(run)}`.trimEnd();
}

/** Text and thinking arrive in pieces, so a line ends only where the kind of event changes. */
export function createTranscript(): { write(event: RunEvent): string; end(): string } {
  let last: RunEvent["type"] | undefined;
  let open = false;
  return {
    write(event) {
      const text = formatEvent(event);
      const start = open && event.type !== last ? "\n" : "";
      last = event.type;
      open = (event.type === "text" || event.type === "thinking") && !event.text.endsWith("\n");
      return start + text;
    },
    end: () => (open ? "\n" : ""),
  };
}

function formatEvent(event: RunEvent): string {
  switch (event.type) {
    case "text":
      return plain(event.text);
    case "thinking":
      return paint(["dim", "italic"], plain(event.text));
    case "tool_call":
      return `${paint("cyan", `→ ${oneLine(event.name)}`)} ${plain(event.input)}\n`;
    case "tool_result":
      return `${paint(event.isError ? "red" : "dim", indent(plain(event.output).trimEnd()))}\n`;
    case "error":
      return `${paint("red", "error:")} ${plain(event.text).trimEnd()}\n`;
    case "usage":
      return `${paint("dim", formatUsage(event.usage))}\n`;
  }
}

function timeTaken({ startedAt, endedAt }: RunView): string {
  return startedAt ? formatDuration((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt)) : "";
}

function note({ attempt, takenOverBy, error, waiting, activity }: RunView): string {
  const recorded = activity && [activity.outcome, activity.reason].filter(Boolean).join(": ");
  return oneLine(
    [attempt > 1 && `attempt ${attempt}`, takenOverBy && `${takenOverBy} took over`, error ?? waiting ?? recorded]
      .filter(Boolean)
      .join("; "),
  );
}

function shorten(text: string): string {
  const characters = [...text];
  return characters.length > MAX_NOTE ? `${characters.slice(0, MAX_NOTE - 1).join("")}…` : text;
}
