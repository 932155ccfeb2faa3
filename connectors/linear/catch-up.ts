import { type ChangeKind, FETCH_SIZE, type Fetched, fetchChanges } from "./changes.ts";
import type { Inbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { CHANGES } from "./queries.ts";

/** A change can become visible after a later one, so each sweep starts this far before the cursor. */
const OVERLAP_MS = 60_000;

/** A long outage can take more than an hour's allowance to read, so each batch that is done stays done. */
const BATCH_SIZE = 10 * FETCH_SIZE;

const KINDS: ChangeKind[] = ["issues", "comments", "prompts"];

interface Change {
  kind: ChangeKind;
  id: string;
  updatedAt: string;
}

/** Gives the function that emits whatever changed since the stored cursor. When nothing did, it makes one request. */
export function createCatchUp(link: Link, inbound: Inbound, signal: AbortSignal): () => Promise<void> {
  const { cursors, firstStartedAt } = link.context;
  const handled = new Set<string>();
  const versionOf = ({ id, updatedAt }: Change): string => `${id} ${updatedAt}`;

  async function emitAll(changes: Change[], since: string): Promise<void> {
    const fetched: Fetched[] = [];
    for (const kind of KINDS) {
      const ids = changes.filter((change) => change.kind === kind).map(({ id }) => id);
      for (const some of batches(ids, FETCH_SIZE)) {
        signal.throwIfAborted();
        fetched.push(...(await fetchChanges(link, inbound, { kind, ids: some, since })));
      }
    }
    for (const change of fetched.sort((a, b) => a.at.localeCompare(b.at))) {
      signal.throwIfAborted();
      await change.emit();
    }
  }

  return async () => {
    const cursor = (await cursors.get("changes")) ?? firstStartedAt;
    const since = new Date(Math.max(Date.parse(cursor) - OVERLAP_MS, Date.parse(firstStartedAt))).toISOString();
    const { changes, reached } = await listChanges(link, since);
    const listed = new Set(changes.map(versionOf));
    for (const version of handled) if (!listed.has(version)) handled.delete(version);

    const news = changes.filter((change) => !handled.has(versionOf(change)));
    for (const batch of batches(
      news.sort((a, b) => a.updatedAt.localeCompare(b.updatedAt)),
      BATCH_SIZE,
    )) {
      await emitAll(batch, since);
      for (const change of batch) handled.add(versionOf(change));
    }
    if (reached > cursor) await cursors.set("changes", reached);
  };
}

function* batches<Item>(items: Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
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
