import type { RunEvent } from "../../../core/protocol/run-events.ts";
import { h } from "./dom.ts";
import { dotted, formatCompact, formatCost, tokensOf } from "./format.ts";

const MAX_SUMMARY = 200;

/** Joins text that came in pieces, and puts each tool's result under its call. */
export function createEventList(): { element: HTMLElement; add(event: RunEvent): void } {
  const element = h("div", "events");
  const openCalls = new Map<string, HTMLElement>();

  function addCall(name: string, input: string): HTMLElement {
    const { gist, whole } = readInput(input);
    const summary = h("summary", "", h("b", "", name), " ", h("code", "", gist.slice(0, MAX_SUMMARY)));
    return element.appendChild(h("details", "tool", summary, whole && h("pre", "", whole)));
  }

  function add(event: RunEvent): void {
    if (event.type === "tool_call") openCalls.set(event.id, addCall(event.name, event.input));
    else if (event.type === "tool_result") {
      const call = openCalls.get(event.id) ?? addCall("Result", "");
      openCalls.delete(event.id);
      call.classList.add(event.isError ? "failed" : "completed");
      call.append(h("pre", "", event.output || "(no output)"));
    } else if (event.type === "usage") {
      const { usage } = event;
      element.append(h("p", "facts", dotted(`${formatCompact(tokensOf(usage))} tokens`, formatCost(usage.costUsd))));
    } else {
      const last = element.lastElementChild;
      if (event.type !== "error" && last?.classList.contains(event.type)) last.append(event.text);
      else element.append(h("p", `prose ${event.type}`, event.text));
    }
  }
  return { element, add };
}

/** Most tools take a JSON object, whose first string, a command or a path, says the most. */
function readInput(input: string): { gist: string; whole: string } {
  try {
    const fields = input.startsWith("{") ? Object.entries(JSON.parse(input)) : [];
    const lines = fields.map(
      ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
    );
    const gist = fields.map(([, value]) => value).find((value) => typeof value === "string");
    return { gist: gist ?? input, whole: lines.join("\n") || input };
  } catch {
    return { gist: input, whole: input };
  }
}
