import type { Overview } from "../../../core/protocol/page-api.ts";
import { pause, read } from "./bot-client.ts";
import { badge, card, h, show, withCode } from "./dom.ts";
import { dotted, formatCount } from "./format.ts";
import { runList } from "./run-list.ts";
import { usageCard } from "./usage.ts";

const REFRESH_MS = 2000;
const USAGE_REFRESH_MS = 60_000;

export async function watchOverview(main: HTMLElement, signal: AbortSignal): Promise<void> {
  const [runs, hosts, usage, recent] = [h("div", "stack"), h("div", ""), h("div", ""), h("div", "")];
  main.append(h("div", "columns overview", runs, h("div", "stack beside", hosts, usage), recent));

  async function watchRuns(): Promise<void> {
    for (; ; await pause(REFRESH_MS, signal)) {
      const overview = await read("overview", {}, signal);
      show(runs, ...runCards(overview));
      show(recent, card("Recent", "", runList(overview.ended, "No run has ended yet.")));
      show(hosts, hostsCard(overview.hosts));
    }
  }
  async function watchUsage(): Promise<void> {
    for (; ; await pause(USAGE_REFRESH_MS, signal)) usage.replaceChildren(usageCard(await read("usage", {}, signal)));
  }
  await Promise.all([watchRuns(), watchUsage()]);
}

function runCards({ paused, counts, active, waiting }: Overview): (HTMLElement | false)[] {
  const { queued = 0, deferred = 0, dispatched = 0, waiting_local_directory = 0, running = 0 } = counts;
  const outOf = (shown: number, all: number): string =>
    all > shown ? `${shown} of ${formatCount(all)}` : String(shown);
  return [
    paused && h("p", "card banner", ...withCode("Paused. No run starts until someone runs `crewline resume`.")),
    card(
      "Active",
      outOf(active.length, dispatched + waiting_local_directory + running),
      runList(active, "No agent is at work."),
    ),
    card("Queue", outOf(waiting.length, queued + deferred), runList(waiting, "Nothing is waiting.")),
  ];
}

function hostsCard(hosts: Overview["hosts"]): HTMLElement {
  const none = h("p", "empty", ...withCode("No host has connected. Run `crewline daemon` on one."));
  const inOrder = hosts.toSorted((one, other) => +other.online - +one.online || one.name.localeCompare(other.name));
  return card("Hosts", "", hosts.length === 0 && none, ...inOrder.map(hostRow));
}

function hostRow({ name, online, draining, full, active, slots, labels, providers }: Overview["hosts"][number]): Node {
  const state = online ? (draining ? "draining" : "online") : "offline";
  const meter = Object.assign(h("progress", ""), { max: slots, value: active, ariaLabel: "Slots in use" });
  return h(
    "div",
    "host",
    h("div", "line", h("b", "", name), badge(state), online && h("span", "when", `${active} of ${slots} slots`)),
    online && meter,
    h("span", "facts", dotted(...providers.map(({ name, version = "" }) => `${name} ${version}`.trim()), ...labels)),
    online && full && h("span", "note error", `Its ${full} is nearly full, so it takes no runs.`),
  );
}
