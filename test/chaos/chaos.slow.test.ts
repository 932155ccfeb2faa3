import { expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.ts";
import { runChaos } from "./chaos.ts";

const onLinux = process.platform === "linux";

test.concurrent.skipIf(!onLinux || !hasPostgres)(
  "bots, daemons and Postgres outlast one fault of each kind",
  async () => {
    const { violations, mentions } = await runChaos({ seed: 1, mentions: 120, faults: 15 });
    expect(violations).toEqual([]);
    expect(mentions.answered).toBeGreaterThan(90);
  },
);

test.concurrent.skipIf(!onLinux)("so does one process on the embedded database", async () => {
  const { violations, mentions } = await runChaos({ seed: 1, mentions: 120, faults: 9, embedded: true });
  expect(violations).toEqual([]);
  expect(mentions.answered).toBeGreaterThan(90);
});
