import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { hasPostgres } from "../../support/postgres.ts";
import { agents, startDrivenBot } from "../driven-bot.ts";

test.skipIf(!hasPostgres)("a bot that lost its lease while it looked for a post does not send it", async () => {
  const slack = await startLoopbackSlack({ poll: "1h" });
  const bot = await startDrivenBot({ agents: agents("dev"), connectors: { slack: slack.config } }, { env: slack.env });
  const db = new pg.Client({ connectionString: bot.settings.databaseUrl, options: "-c search_path=crewline" });
  await db.connect();
  onTestFinished(async () => {
    vi.useRealTimers();
    await Promise.all([db.end(), slack.close()]);
  });
  const { thread } = await slack.mention("go");
  await (await bot.connect()).answer(thread, "dev", "Done.");
  await expect.poll(async () => (await db.query("select from posts where state = 'pending'")).rowCount).toBe(0);

  const overtaken = new Promise<void>((resolve) => {
    slack.api.state.planned["conversations.replies"] = [
      async (c) => {
        await db.query("update posts set state = 'sent', attempts = 0 where lane = 'unsure'");
        vi.setSystemTime(Date.now() + 12_000);
        resolve();
        return c.json({ ok: true, messages: [] });
      },
    ];
  });
  await db.query(
    `insert into posts (thread, lane, kind, content, unsure) values ($1, 'unsure', 'notice', '{"text": "Once."}', 1)`,
    [thread],
  );
  await overtaken;
  await bot.close();
  expect(slack.posts(thread).map(({ text }) => text)).not.toContain("Once.");
});
