import type { ListedRun } from "../../../core/protocol/page-api.ts";
import { badge, h, link, withCode } from "./dom.ts";
import { counted, dotted, formatAge, formatCost, formatSpan } from "./format.ts";

export function runList(runs: ListedRun[], ifEmpty = ""): HTMLElement {
  return runs.length === 0 ? h("p", "empty", ifEmpty) : h("div", "runs", ...runs.map(runRow));
}

/** Why it waits or failed, or what a leader decided. */
export function runNote({ error, waiting, activity }: ListedRun): HTMLElement | undefined {
  const note = error ?? waiting ?? activity?.reason;
  return note ? h("span", error ? "note error" : "note", ...withCode(note)) : undefined;
}

function runRow(run: ListedRun): HTMLElement {
  const { id, agent, thread, title, role, priority, attempt, host, toolCalls, usage } = run;
  const facts = dotted(
    title && thread,
    role === "leader" && "leader",
    !run.startedAt && priority !== "none" && priority,
    attempt > 1 && `attempt ${attempt}`,
    host,
    toolCalls > 0 && counted(toolCalls, "tool call"),
    formatCost(usage?.costUsd),
  );
  return link(
    { run: id },
    "run",
    badge(run.state),
    h("span", "what", h("b", "", agent), " ", h("bdi", "", title || thread)),
    h("span", "when", run.endedAt ? formatAge(run.endedAt) : formatSpan(run.startedAt ?? run.createdAt)),
    facts && h("span", "facts", facts),
    runNote(run),
  );
}
