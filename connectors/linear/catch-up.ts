import { type ChangeKind, FETCH_SIZE, type Fetched, type Inbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { CHANGES } from "./queries.ts";

/** A change can become visible after a later one, so each sweep starts this far before the cursor. */
const OVERLAP_MS = 60_000;

const KINDS: ChangeKind[] = ["issues", "comments", "prompts"];

interface Change {
  kind: ChangeKind;
  id: string;
  updatedAt: string;
}

/** Gives the function that emits whatever changed since the stored cursor. When nothing did, it makes one request. */
export function createCatchUp(link: Link, inbound: Inbound, signal: AbortSignal): () => Promise<void> {
  const { cursors, firstStartedAt } = link.context;
  let handled = new Set<string>();
  const versionOf = ({ id, updatedAt }: Change): string => `${id} ${updatedAt}`;

  return async () => {
    const cursor = (await cursors.get("changes")) ?? firstStartedAt;
    const since = new Date(Math.max(Date.parse(cursor) - OVERLAP_MS, Date.parse(firstStartedAt))).toISOString();
    const { changes, reached } = await listChanges(link, since);

    const fetched: Fetched[] = [];
    for (const kind of KINDS) {
      const ids = changes
        .filter((change) => change.kind === kind && !handled.has(versionOf(change)))
        .map(({ id }) => id);
      for (let start = 0; start < ids.length; start += FETCH_SIZE) {
        signal.throwIfAborted();
        fetched.push(...(await inbound.fetch(kind, ids.slice(start, start + FETCH_SIZE), since)));
      }
    }
    for (const change of fetched.sort((a, b) => a.at.localeCompare(b.at))) {
      signal.throwIfAborted();
      await change.emit();
    }

    handled = new Set(changes.map(versionOf));
    if (reached > cursor) await cursors.set("changes", reached);
  };
}

/** `reached` is Linear's own time, and from the first pages alone: what changes while paging is left for next time. */
async function listChanges(
  { api, login, teams }: Link,
  since: string,
): Promise<{ changes: Change[]; reached: string }> {
  const changes = new Map<string, Change>();
  const after: Partial<Record<ChangeKind, string>> = {};
  const team = teams ? { key: { in: teams } } : {};
  let reached: string | undefined;
  for (let more = true; more; ) {
    const pages = await api.request(CHANGES, { since, team, sessions: login.isApp, ...after });
    more = false;
    for (const kind of KINDS) {
      for (const node of pages[kind]?.nodes ?? []) changes.set(node.id, { kind, ...node });
      after[kind] = pages[kind]?.pageInfo.endCursor ?? after[kind];
      more ||= pages[kind]?.pageInfo.hasNextPage ?? false;
    }
    reached ??= [...changes.values()].reduce((latest, { updatedAt }) => (updatedAt > latest ? updatedAt : latest), "");
  }
  return { changes: [...changes.values()], reached: reached ?? "" };
}
