import { idOf, type ThreadRef } from "../../core/refs.ts";
import type { ThreadSnapshot } from "../events.ts";
import type { Self } from "./login.ts";

export function threadRef(channel: string, ts: string): ThreadRef {
  return `slack:${channel}/${ts}`;
}

/** A `ts` is an id, and stays a string: as a number it would lose its last zeros. */
export function placeOf(thread: ThreadRef): { channel: string; ts: string } {
  const [channel = "", ts = ""] = idOf(thread).split("/");
  return { channel, ts };
}

/** Made from the ref alone, so that every event can carry it. The first message is a comment, not a title. */
export function snapshotOf(self: Self, ref: ThreadRef): ThreadSnapshot {
  const { channel, ts } = placeOf(ref);
  const direct = channel.startsWith("D");
  return {
    ref,
    source: `slack:${channel}`,
    kind: "chat",
    title: direct ? "Slack direct message" : "Slack thread",
    body: "",
    url: self.url && `${self.url.replace(/\/$/, "")}/archives/${channel}/p${ts.replace(".", "")}`,
    state: "todo",
    priority: "medium",
    labels: [],
    public: false,
    direct,
  };
}

export function msOf(ts: string): number {
  return Number(ts) * 1000;
}

export function tsOf(ms: number): string {
  return (ms / 1000).toFixed(6);
}
