import prettyMs from "pretty-ms";
import type { Usage } from "../../../core/protocol/run-events.ts";

export const formatCount: (count: number) => string = new Intl.NumberFormat("en-US").format;
export const formatCompact: (count: number) => string = new Intl.NumberFormat("en-US", { notation: "compact" }).format;

export function formatCost(usd: number | undefined): string {
  return usd === undefined ? "" : `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** Until now, if there is no end. */
export function formatSpan(from: string, to?: string | null): string {
  const milliseconds = Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from));
  return milliseconds < 1000 ? "<1s" : prettyMs(milliseconds, { unitCount: 2, secondsDecimalDigits: 0 });
}

export function formatAge(time: string): string {
  return `${formatSpan(time).split(" ")[0]} ago`;
}

export function tokensOf({ input, output, cacheRead, cacheWrite }: Usage): number {
  return input + output + cacheRead + cacheWrite;
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function dotted(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
