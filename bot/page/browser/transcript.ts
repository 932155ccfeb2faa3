import type { NumberedEvent } from "../../../core/protocol/page-api.ts";
import { pause, read } from "./bot-client.ts";
import { card, h, link, show } from "./dom.ts";
import { createEventList } from "./event-list.ts";
import { formatCount } from "./format.ts";

/** With more than this on the page, a live transcript starts over from its end. */
const MAX_EVENTS = 3000;
/** Lets a stream of single tokens gather. */
const BETWEEN_READS_MS = 150;

/** Shows one part of a transcript and, if that is its end, follows it. */
export async function watchTranscript(
  parent: HTMLElement,
  place: Record<string, string>,
  signal: AbortSignal,
): Promise<void> {
  const { run = "" } = place;
  let part = await read("transcript", place, signal);
  const [top, bottom] = [h("nav", "line"), h("nav", "line")];
  const list = createEventList();
  parent.replaceChildren(card("Transcript", "", top, list.element, bottom));
  let first: NumberedEvent | undefined;
  let newest = Number(place.after ?? 0);
  let following = !place.after && !place.before && (!part.ended || (part.events[0]?.seq ?? 1) > 1);

  for (;;) {
    for (const event of part.events) list.add(event);
    first ??= part.events[0];
    newest = part.events.at(-1)?.seq ?? newest;
    const from = first?.seq ?? 1;
    const behind = newest < part.last;
    const crowded = newest - from > MAX_EVENTS;
    const live = !part.ended && !behind && !crowded;
    if (following && (behind || crowded)) return watchTranscript(parent, { run }, signal);

    const range = `Events ${formatCount(from)} to ${formatCount(newest)} of ${formatCount(part.last)}`;
    const earlier = [link({ run, after: "0" }, "", "Start"), link({ run, before: String(from) }, "", "Earlier")];
    const later = [link({ run, after: String(newest) }, "", "Later"), endLink(run)];
    show(top, ...(from > 1 ? earlier : []), (from > 1 || behind) && h("span", "when", range));
    show(
      bottom,
      ...(behind || crowded ? later : []),
      live && h("span", "live", first ? "Live" : "Waiting for output"),
      part.ended && part.last === 0 && h("span", "muted", "This run has no transcript."),
    );
    if (following) bottom.scrollIntoView({ block: "nearest" });
    if (!live) return;

    await pause(BETWEEN_READS_MS, signal);
    part = await read("transcript", { run, after: String(newest), wait: "1" }, signal);
    // Whoever has scrolled up to read is left in peace.
    following = bottom.getBoundingClientRect().top < innerHeight;
  }
}

/** The fragment may be this one already, so a plain link would do nothing. */
function endLink(run: string): HTMLElement {
  return link({ run, at: String(Date.now()) }, "", "End");
}
