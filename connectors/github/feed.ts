import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import type { Api, ReadOptions } from "./api.ts";
import type { Repo } from "./ids.ts";

export interface FeedSpec<Item> {
  path: string;
  schema: z.ZodType<Item>;
  /** Must list the newest first. Then an item that changes during paging is seen twice rather than missed. */
  query(since: string): ReadOptions["query"];
  timeOf(item: Item): string;
  /** What makes an item worth another event. Unset: it never changes. */
  versionOf?(item: Item): unknown;
}

export interface Reading<Item> {
  /** Everything since the cursor. */
  items: Item[];
  /** What is new or different since the last reading that was kept, oldest first. */
  fresh: { item: Item; seenBefore: boolean }[];
  servedAt: number;
  /** Call once the fresh items are stored. */
  keep(): void;
}

export type Feed<Item> = (since: string, signal: AbortSignal) => Promise<Reading<Item>>;

/** Reads one of a repository's lists back to the cursor. While nothing changes, that is one free 304. */
export function createFeed<Item extends { id: string | number }>(
  api: Api,
  repo: Repo,
  { path, schema, query, timeOf, versionOf }: FeedSpec<Item>,
): Feed<Item> {
  let kept: { etag?: string; items: Map<Item["id"], Item> } = { items: new Map() };

  return async (since, signal) => {
    const options = { query: query(since), headers: kept.etag ? { "if-none-match": kept.etag } : undefined, signal };
    const items = new Map<Item["id"], Item>();
    let first: { etag?: string; servedAt: number } | undefined;
    for await (const page of api.pages(repo, path, schema, options)) {
      if (page.unchanged) return { items: [...kept.items.values()], fresh: [], servedAt: page.servedAt, keep() {} };
      // An empty first page says nothing about the pages behind it.
      first = first ? { ...first, etag: items.size > 0 ? first.etag : undefined } : page;
      const recent = page.items.filter((item) => timeOf(item) >= since);
      for (const item of recent) if (!items.has(item.id)) items.set(item.id, item);
      if (recent.length < page.items.length) break;
    }

    const fresh = [...items.values()].reverse().flatMap((item) => {
      const before = kept.items.get(item.id);
      return before && isDeepStrictEqual(versionOf?.(before), versionOf?.(item))
        ? []
        : [{ item, seenBefore: Boolean(before) }];
    });
    const keep = (): void => {
      kept = { etag: first?.etag, items };
    };
    return { items: [...items.values()], fresh, servedAt: first?.servedAt ?? 0, keep };
  };
}
