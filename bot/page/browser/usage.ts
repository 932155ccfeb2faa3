import { type PageData, USAGE_DAYS } from "../../../core/protocol/page-api.ts";
import type { UsageView } from "../../../core/protocol/usage-api.ts";
import { card, h } from "./dom.ts";
import { counted, dotted, formatCompact, formatCost, formatCount, tokensOf } from "./format.ts";

const DAY_MS = 86_400_000;
const formatDay = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" }).format;

interface Measure {
  of(usage: UsageView): number;
  format(amount: number): string;
}

/** The chart shows the first of these that was reported: not every provider gives a cost, and a script no tokens. */
const RUNS: Measure = { of: ({ runs }) => runs, format: (runs) => counted(runs, "run") };
const MEASURES: Measure[] = [
  { of: ({ costUsd = 0 }) => costUsd, format: formatCost },
  { of: tokensOf, format: (tokens) => `${formatCompact(tokens)} tokens` },
];

export function usageCard({ days, agents }: PageData["usage"]): HTMLElement {
  const aside = `last ${USAGE_DAYS} days, UTC`;
  if (days.length === 0) return card("Usage", aside, h("p", "empty", "No run has started in that time."));
  const measure = MEASURES.find(({ of }) => days.some(of)) ?? RUNS;
  const total = days.reduce((sum, day) => sum + measure.of(day), 0);
  return card(
    "Usage",
    aside,
    h("div", "usage", h("p", "total", measure.format(total)), ...chart(days, measure), table(agents)),
  );
}

function chart(days: UsageView[], measure: Measure): HTMLElement[] {
  const highest = Math.max(...days.map(measure.of));
  const dates = Array.from({ length: USAGE_DAYS }, (_, index) => Date.now() - (USAGE_DAYS - 1 - index) * DAY_MS);
  const caption = h("p", "caption");
  const bars = dates.map((date) => {
    const day = days.find(({ name }) => name === new Date(date).toISOString().slice(0, 10));
    const amounts = day ? [...MEASURES, RUNS].map(({ of, format }) => of(day) > 0 && format(of(day))) : ["no runs"];
    const label = dotted(formatDay(date), ...amounts);
    const fill = h("span", "");
    fill.style.height = `${day ? (100 * measure.of(day)) / highest : 0}%`;
    const describe = (): void => caption.replaceChildren(label);
    describe();
    return Object.assign(h("button", "", fill), { ariaLabel: label, onpointerenter: describe, onfocus: describe });
  });
  const axis = h("div", "line facts", h("span", "", formatDay(dates[0])), h("span", "when", "Today"));
  return [h("div", "chart", h("span", "peak", measure.format(highest)), ...bars), axis, caption];
}

function table(agents: UsageView[]): HTMLElement {
  const row = (tag: "th" | "td", ...cells: string[]): Node => h("tr", "", ...cells.map((cell) => h(tag, "", cell)));
  return h(
    "table",
    "",
    row("th", "Agent", "Runs", "Tokens", "Cost"),
    ...agents.map((agent) =>
      row("td", agent.name, formatCount(agent.runs), formatCompact(tokensOf(agent)), formatCost(agent.costUsd) || "–"),
    ),
  );
}
