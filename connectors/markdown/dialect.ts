import type { Platform } from "../../core/refs.ts";

/** How one platform differs from GitHub Flavored Markdown. */
export interface Dialect {
  platform: Platform;
  /** The native mention of a member, from the id without its platform. Nothing: the label is shown instead. */
  ping(id: string, label: string): string | undefined;
  /** Encodes all of the author's text, code included, as the platform's API wants it. */
  escape?(text: string): string;
  /** Defuses what else the platform acts on in prose. Mentions and markers are inert without it. */
  inert?(text: string): string;
  /** Without tables, one is shown as an aligned code block. */
  tables: boolean;
  /** The most that one post's text may hold. */
  limit: number;
  /** Characters are counted in UTF-16 units, which no platform counts higher than. */
  unit: "characters" | "bytes";
}

export function sizeIn(dialect: Dialect, text: string): number {
  return dialect.unit === "bytes" ? Buffer.byteLength(text) : text.length;
}
