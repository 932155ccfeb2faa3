import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { expect, onTestFinished, test } from "vitest";
import { operatorClient } from "../support/operator.ts";
import { createServerDatabase, hasPostgres } from "../support/postgres.ts";
import { startPostgresServer } from "../support/postgres-server.ts";
import { createWorkspace } from "../support/workspace.ts";

const CAPS = { ann: 1, bob: 3, cyd: 6 };

/** Appends its start, with the comments that it must act on, and its end to one journal. */
const JOURNALIST = `
  marks=$(sed -n '/^## Act on this/,$p' | grep -o 'mark-[0-9]*')
  echo start $CREWLINE_AGENT $CREWLINE_THREAD $marks >> "$JOURNAL"
  while [ -e "$JOURNAL.hold" ]; do sleep 0.1; done
  sleep 0.05
  echo end $CREWLINE_AGENT $CREWLINE_THREAD >> "$JOURNAL"
  echo done`;

test.skipIf(!hasPostgres)(
  "two bots and a daemon on a Postgres server deliver 200 comments once each, and outlive its crash",
  async () => {
    const postgres = await startPostgresServer();
    const workspace = await createWorkspace({
      split: true,
      env: { DATABASE_URL: await createServerDatabase(postgres.url) },
    });
    onTestFinished(() => workspace.close().finally(postgres.stop));
    const journal = join(workspace.root, "journal");
    const agent = { provider: "command", command: ["sh", "-c", JOURNALIST], sandbox: false, env: { JOURNAL: journal } };
    await workspace.writeConfig({
      agents: Object.fromEntries(Object.entries(CAPS).map(([name, cap]) => [name, { ...agent, max_concurrent: cap }])),
    });
    await workspace.start();
    const second = await workspace.serve("bot", {
      env: { CREWLINE_PORT: "0", CREWLINE_HOME: join(workspace.root, "second") },
    });
    const other = operatorClient(
      () => /ready at (\S+)/.exec(second.output())![1]!,
      workspace.env.CREWLINE_ADMIN_TOKEN!,
    );

    const comments = Array.from({ length: 200 }, (_, index) => ({
      thread: `local:t${index % 20}`,
      agent: Object.keys(CAPS)[index % 3]!,
      mark: `mark-${index}`,
    }));
    await pLimit(8).map(comments, ({ thread, agent, mark }, index) =>
      (index % 7 < 3 ? other : workspace).send(thread, `${agent}: ${mark}`),
    );
    const states = async () => [...new Set((await workspace.runs()).map(({ state }) => state))];
    await expect.poll(states, { timeout: 150_000, interval: 250 }).toEqual(["completed"]);

    const running = new Set<string>();
    const got: string[] = [];
    for (const [event, agent, thread, ...marks] of readFileSync(journal, "utf8")
      .trim()
      .split("\n")
      .map((line) => line.split(" "))) {
      const pair = `${agent} ${thread}`;
      expect(running.has(pair)).toBe(event === "end");
      if (event === "end") running.delete(pair);
      else running.add(pair);
      expect([...running].filter((one) => one.startsWith(`${agent} `)).length).toBeLessThanOrEqual(
        CAPS[agent as keyof typeof CAPS],
      );
      got.push(...marks.map((mark) => `${pair} ${mark}`));
    }
    expect(got.sort()).toEqual(comments.map(({ thread, agent, mark }) => `${agent} ${thread} ${mark}`).sort());

    writeFileSync(`${journal}.hold`, "");
    await workspace.send("local:crash", "ann: mark-200");
    await expect.poll(() => readFileSync(journal, "utf8")).toContain("mark-200");
    await postgres.crash();
    await expect(workspace.send("local:crash", "ann: refused")).rejects.toThrow(/: 5\d\d /);
    rmSync(`${journal}.hold`);
    await expect.poll(() => readFileSync(journal, "utf8")).toContain("end ann local:crash");
    await postgres.restart();
    await expect.poll(() => workspace.runs("local:crash")).toMatchObject([{ state: "completed", attempt: 1 }]);
    await other.send("local:crash", "bob: mark-201");
    await expect
      .poll(async () => (await workspace.thread("local:crash")).comments.map(({ body }) => body))
      .toEqual(["ann: mark-200", "done", "bob: mark-201", "done"]);
  },
  240_000,
);
