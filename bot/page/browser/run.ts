import type { ListedRun, RunDetails } from "../../../core/protocol/page-api.ts";
import { pause, read } from "./bot-client.ts";
import { badge, type Child, card, h, show } from "./dom.ts";
import { dotted, formatCompact, formatCost, formatCount, formatSpan } from "./format.ts";
import { runList, runNote } from "./run-list.ts";
import { watchTranscript } from "./transcript.ts";

const REFRESH_MS = 1500;

export async function watchRun(
  main: HTMLElement,
  id: string,
  place: Record<string, string>,
  signal: AbortSignal,
): Promise<void> {
  const [transcript, side] = [h("div", "stack"), h("div", "stack side")];
  main.append(h("div", "columns run-view", side, transcript));

  async function watchDetails(): Promise<void> {
    for (; ; await pause(REFRESH_MS, signal)) {
      const details = await read("run", { run: id }, signal);
      const { run, wokenBy, woke } = details;
      document.title = `${run.agent}: ${run.state} · Crewline`;
      show(side, summary(run), wakesCard(details), woke.length > 0 && card("Woke", "", runList(woke)));
      if ([run, ...wokenBy, ...woke].every(({ endedAt }) => endedAt)) return;
    }
  }
  await Promise.all([watchDetails(), watchTranscript(transcript, place, signal)]);
}

function summary(run: ListedRun): HTMLElement {
  const { usage, startedAt } = run;
  const facts: Record<string, Child> = {
    Thread: threadLink(run),
    Run: dotted(run.id.slice(0, 8), run.role, run.attempt > 1 && `attempt ${run.attempt}`),
    Host: run.host,
    Queued: new Date(run.createdAt).toLocaleString(),
    Waited: formatSpan(run.createdAt, startedAt ?? run.endedAt),
    Ran: startedAt && formatSpan(startedAt, run.endedAt),
    "Tool calls": startedAt && formatCount(run.toolCalls),
    Tokens:
      usage &&
      `${formatCompact(usage.input)} in, ${formatCompact(usage.output)} out, ${formatCompact(usage.cacheRead + usage.cacheWrite)} cached`,
    Cost: formatCost(usage?.costUsd),
  };
  return h(
    "section",
    "card summary",
    h("div", "line", h("h1", "", run.agent), badge(run.state)),
    run.title && h("p", "", run.title),
    runNote(run),
    ...run.refusedPosts.map(({ error }) => h("span", "note error", `The platform refused a post: ${error}`)),
    h(
      "dl",
      "",
      ...Object.entries(facts).flatMap(([name, fact]) => (fact ? [h("dt", "", name), h("dd", "", fact)] : [])),
    ),
  );
}

function threadLink({ thread, url }: ListedRun): Child {
  return url && /^https?:\/\//.test(url) ? Object.assign(h("a", "", thread), { href: url }) : thread;
}

function wakesCard({ wakes, wokenBy }: RunDetails): HTMLElement {
  const quotes = wakes.map(({ cause, author, body }) =>
    h("div", "wake", h("span", "facts", dotted(author, cause)), body && h("p", "prose", body)),
  );
  return card("Woken by", "", ...quotes, wokenBy.length > 0 && runList(wokenBy));
}
