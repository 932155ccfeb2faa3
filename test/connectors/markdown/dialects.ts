import type { Dialect } from "../../../connectors/markdown/dialect.ts";

export const chat: Dialect = {
  platform: "discord",
  ping: (id) => `<@${id}>`,
  tables: false,
  limit: 2000,
  unit: "characters",
};

export const tracker: Dialect = { platform: "github", ping: (id) => `@${id}`, tables: true, limit: 300, unit: "bytes" };
