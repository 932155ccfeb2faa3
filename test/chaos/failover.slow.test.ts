import { expect, onTestFinished, test } from "vitest";
import { operatorClient } from "../support/operator.ts";
import { hasPostgres } from "../support/postgres.ts";
import { findUnfinished } from "./check.ts";
import { createCluster } from "./cluster.ts";
import { seeded } from "./random.ts";
import { createTraffic } from "./traffic.ts";

const canRun = hasPostgres && process.platform === "linux";

test.skipIf(!canRun)("a rolling restart fails no run, and a dead host's run restarts within 60 s", async () => {
  const cluster = await createCluster({});
  onTestFinished(() => cluster.close());
  await cluster.start();
  const traffic = createTraffic(cluster, seeded("failover"));
  const platforms = Object.values(cluster.platforms);
  const { runs } = operatorClient(cluster.botUrl, cluster.adminToken);
  const unfinished = () => findUnfinished({ ...traffic, posts: cluster.posts(), attempts: cluster.attempts() });

  for (const platform of platforms) await traffic.ask(platform, "dev", { pace: "waiting" });
  await expect.poll(() => cluster.attempts()).toHaveLength(platforms.length);
  const [held] = cluster.attempts();
  for (const bot of cluster.bots) {
    for (const platform of platforms) await traffic.ask(platform, "coder", { pace: "slowly" });
    expect(await bot.stop("SIGTERM")).toBe(0);
    for (const platform of platforms) await traffic.ask(platform, "qa");
    await bot.start();
  }
  const inState = async (wanted: string) => (await runs()).filter(({ state }) => state === wanted).length;
  await expect.poll(() => inState("completed"), { interval: 500 }).toBe(4 * platforms.length);
  expect([await inState("running"), await inState("failed")]).toEqual([platforms.length, 0]);

  const died = Date.now();
  await cluster.daemons[Number(held.host.at(-1))].stop("SIGKILL");
  const again = () => cluster.attempts().find(({ thread, host }) => thread === held.thread && host !== held.host);
  await expect.poll(again, { timeout: 60_000, interval: 200 }).toBeDefined();
  console.log(`The run restarted on another host after ${(Date.now() - died) / 1000} s.`);
  cluster.release();
  await expect.poll(unfinished, { interval: 500 }).toEqual([]);
});
