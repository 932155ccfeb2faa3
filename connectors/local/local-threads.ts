import { idOf, type ThreadRef } from "../../core/refs.ts";
import type { Person, ThreadSnapshot } from "../events.ts";

/** Whoever holds the admin token. */
export const OPERATOR: Person = { id: "local:operator", name: "operator" };

/** A local thread lives in the mirror alone: there is no platform to read it from or post to. */
export function localThread(ref: ThreadRef): ThreadSnapshot {
  return {
    ref,
    source: "local",
    kind: "chat",
    title: idOf(ref),
    body: "",
    state: "todo",
    priority: "medium",
    labels: [],
    public: false,
    direct: true,
  };
}
