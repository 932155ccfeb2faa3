import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test, vi } from "vitest";
import which from "which";
import { UserError } from "../../core/errors.ts";
import { claimOf, shellAgent } from "./claims.ts";
import { createHost, isRunning, startBoth, startScriptedBot, until } from "./scripted-bot.ts";
import { hasBubblewrap } from "./workdirs/workspace-host.ts";

/** A run that prints its process id, then waits until its gate is opened. */
function gated(root: string, name: string, more: object = {}) {
  const gate = join(root, name);
  const agent = shellAgent(`echo $$; while [ ! -e ${gate} ]; do sleep 0.1; done; echo done`);
  return { claim: claimOf({ agent, ...more }), open: () => writeFileSync(gate, "") };
}

const hello = () => claimOf({ agent: shellAgent("echo hello") });

describe.concurrent("starting", () => {
  test("a wrong token names the setting, and the home is free again", async (context) => {
    const bot = await startScriptedBot(context, "another-token");
    const host = createHost(context, bot);
    await context
      .expect(host.start())
      .rejects.toThrow(/does not accept this daemon's token. Set CREWLINE_DAEMON_TOKEN/);
    await context.expect(host.start()).rejects.toThrow(/token/);
  });

  test("a refused protocol version ends with the bot's message", async (context) => {
    const bot = await startScriptedBot(context);
    bot.answers.hello = () => Promise.reject(new UserError("Upgrade the daemon."));
    await context.expect(createHost(context, bot).start()).rejects.toThrow("Upgrade the daemon.");
  });

  test("a second daemon on one home is refused and disturbs nothing", async (context) => {
    const { bot, host } = await startBoth(context);
    await context.expect(host.start()).rejects.toThrow(/Another daemon is using/);
    context.expect(await bot.reply(claimOf({ agent: shellAgent("test -S $CREWLINE_SOCKET && echo ok") }))).toBe("ok");
  });

  test("a mistake in its settings gives file, line and a suggestion", async (context) => {
    const host = createHost(context, await startScriptedBot(context), { daemon: { slot: 2 } });
    await context.expect(host.start()).rejects.toThrow(/daemon\.yaml:3:.*slots/);
  });

  test("a bot that is away at first is found later", async (context) => {
    const bot = await startScriptedBot(context);
    bot.away = true;
    await createHost(context, bot).start();
    bot.away = false;
    context.expect(await bot.reply(hello())).toBe("hello");
  });

  test("it reports its name, labels and agent CLIs, and runs none of them", async (context) => {
    const bot = await startScriptedBot(context);
    const host = createHost(context, bot, { daemon: { name: "builder", labels: ["gpu"] } });
    const folder = join(host.root, "package");
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), JSON.stringify({ version: "2.1.0", bin: { claude: "./cli.sh" } }));
    writeFileSync(join(folder, "cli.sh"), `#!/bin/sh\n: > ${host.root}/ran`, { mode: 0o755 });
    symlinkSync(join(folder, "cli.sh"), join(host.bin, "claude"));
    await host.start();
    const providers = [{ name: "claude", version: "2.1.0" }];
    context.expect(bot.called("hello")[0].host).toMatchObject({ name: "builder", labels: ["gpu"], providers });
    context.expect(existsSync(join(host.root, "ran"))).toBe(false);
  });
});

test("an agent CLI that is installed later is announced, and work is looked for", async (context) => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  context.onTestFinished(() => void vi.useRealTimers());
  const { bot, host } = await startBoth(context);
  await until(() => bot.called("claim").length === 1);
  writeFileSync(join(host.bin, "codex"), "", { mode: 0o755 });
  vi.advanceTimersByTime(10_000);
  vi.useRealTimers();
  await context.expect.poll(() => bot.called("claim").length, { timeout: 20_000 }).toBe(2);
  context.expect(bot.called("heartbeat").at(-1).host.providers).toEqual([{ name: "codex" }]);
});

describe.concurrent("claiming", () => {
  test("it asks only for the slots that it has, and again when one frees", async (context) => {
    const { bot, host } = await startBoth(context, { daemon: { slots: 2 } });
    const [first, second] = [gated(host.root, "a"), gated(host.root, "b")];
    const third = hello();
    for (const claim of [first.claim, second.claim, third]) bot.offer(claim);
    await until(() => bot.output(first.claim) && bot.output(second.claim));
    context.expect(bot.queue).toEqual([third]);
    first.open();
    context.expect(await bot.outcome(third)).toEqual({ state: "completed", text: "hello" });
    context.expect(Math.max(...bot.called("claim").map(({ slots }) => slots))).toBe(2);
  });

  test("work that is announced during a claim causes another", async (context) => {
    const bot = await startScriptedBot(context);
    bot.answers.claim = async () => {
      bot.answers = {};
      await bot.work();
      return [];
    };
    await createHost(context, bot).start();
    await context.expect.poll(() => bot.called("claim").length, { timeout: 20_000 }).toBe(2);
  });

  test.for(["min_free_disk_mb", ...(process.platform === "linux" ? ["min_free_memory_mb"] : [])])(
    "it claims nothing below %s",
    async (setting, context) => {
      const { bot } = await startBoth(context, { daemon: { [setting]: 2 ** 40 } });
      await bot.work();
      await until(() => bot.called("heartbeat").length > 0);
      context.expect(bot.called("claim")).toEqual([]);
    },
  );

  test("what a cancelled run says as it stops still reaches the bot", async (context) => {
    const { bot } = await startBoth(context);
    const script = "trap 'echo last words; exit' TERM; echo started; while :; do sleep 0.1; done";
    const claim = bot.offer(claimOf({ agent: shellAgent(script) }));
    await until(() => bot.output(claim));
    await bot.cancel(claim.run);
    await context.expect.poll(() => bot.output(claim)).toBe("started\nlast words\n");
  });

  test("the next run of a pair waits until a cancelled one is gone", async (context) => {
    const { bot } = await startBoth(context);
    const stubborn = bot.offer(claimOf({ agent: shellAgent("trap '' TERM; echo $$; while :; do sleep 1; done") }));
    const pid = Number(await until(() => bot.output(stubborn)));
    await bot.cancel(stubborn.run);
    const agent = shellAgent(`kill -0 ${pid} && echo overlap || echo alone`);
    context.expect(await bot.reply(claimOf({ queueKey: stubborn.queueKey, agent }))).toBe("alone");
    context.expect(bot.called("run.finish", stubborn.run)).toEqual([]);
  });
});

describe.concurrent("while the bot is away", () => {
  test("a run carries on, stays listed, and its events and outcome arrive later", async (context) => {
    const { bot, host } = await startBoth(context);
    const { claim, open } = gated(host.root, "gate");
    bot.offer(claim);
    const pid = await until(() => bot.output(claim));
    bot.leave();
    open();
    await until(() => !isRunning(pid));
    bot.away = false;
    context.expect(await bot.outcome(claim)).toEqual({ state: "completed", text: `${pid}done` });
    context.expect(bot.output(claim)).toBe(`${pid}done\n`);
    context.expect(bot.called("hello").at(-1).runs).toEqual([claim.run]);
  });

  test("an outcome outlives the daemon, and leaves the disk once the bot has it", async (context) => {
    const { bot, host, daemon } = await startBoth(context);
    const { claim, open } = gated(host.root, "gate");
    bot.offer(claim);
    const pid = await until(() => bot.output(claim));
    bot.leave();
    open();
    const outcomes = () => readdirSync(join(host.home, "daemon/workspaces/default/outcomes"));
    await until(() => outcomes().length > 0);
    await daemon.stop();
    bot.away = false;
    await host.start();
    context.expect(await bot.outcome(claim)).toEqual({ state: "completed", text: `${pid}done` });
    context.expect(bot.output(claim)).toBe(`${pid}done\n`);
    const [before, after] = bot.called("hello");
    context.expect(after).toMatchObject({ runs: [claim.run], host: { id: before.host.id } });
    await context.expect.poll(outcomes).toEqual([]);
  });

  test("a run that was given to another host meanwhile is killed on reconnect", async (context) => {
    const { bot, host } = await startBoth(context);
    const claim = bot.offer(gated(host.root, "gate").claim);
    const pid = await until(() => bot.output(claim));
    bot.leave();
    bot.answers.hello = async ({ runs }) => ({ workspace: "test", cancel: runs });
    bot.away = false;
    await until(() => !isRunning(pid));
    await bot.run(hello());
    context.expect(bot.called("run.finish", claim.run)).toEqual([]);
  });

  test("an outcome that the bot fails to store is sent again", async (context) => {
    const { bot } = await startBoth(context);
    bot.answers["run.finish"] = async () => {
      bot.answers = {};
      throw new Error("the database is restarting");
    };
    const { run } = bot.offer(hello());
    await context.expect.poll(() => bot.called("run.finish", run).length).toBe(2);
  });
});

describe.concurrent("stopping", () => {
  test("a drain takes no new run and lets the active one finish", async (context) => {
    const { bot, host, daemon } = await startBoth(context, { daemon: { drain: "1m" } });
    const { claim, open } = gated(host.root, "gate");
    bot.offer(claim);
    await until(() => bot.output(claim));
    const stopped = daemon.stop({ drain: true });
    await until(() => bot.called("heartbeat").at(-1)?.host.draining);
    const late = bot.offer(hello());
    open();
    await stopped;
    context.expect((await bot.outcome(claim)).state).toBe("completed");
    context.expect(bot.queue).toEqual([late]);
  });

  test.for([
    ["at the end of the drain", "50ms", true],
    ["at once by a second call", "1h", false],
  ] as const)("a run is ended %s, to be retried", async ([, time, drain], context) => {
    const { bot, host, daemon } = await startBoth(context, { daemon: { drain: time } });
    const claim = bot.offer(gated(host.root, "gate").claim);
    const pid = await until(() => bot.output(claim));
    await Promise.all([daemon.stop({ drain: true }), daemon.stop({ drain })]);
    context.expect(await bot.outcome(claim)).toMatchObject({ failure: { kind: "daemon_restarted" } });
    context.expect(isRunning(pid)).toBe(false);
  });

  test("a revoked token ends its runs and is reported", async (context) => {
    const { bot, host, daemon } = await startBoth(context);
    const claim = bot.offer(gated(host.root, "gate").claim);
    const pid = await until(() => bot.output(claim));
    bot.leave();
    Object.assign(bot, { away: false, token: "a-new-token" });
    context.expect((await daemon.refused).message).toMatch(/token/);
    context.expect(isRunning(pid)).toBe(false);
  });
});

describe.concurrent("several workspaces", () => {
  async function startTwo(context: Parameters<typeof startBoth>[0], more: object = {}) {
    const [shop, blog] = [
      await startScriptedBot(context, "token-of-shop"),
      await startScriptedBot(context, "token-of-blog"),
    ];
    const entry = ({ url, token }: typeof shop, variables: string[]) => ({
      url,
      token,
      allow: { sandbox: true, variables },
    });
    const daemon = { workspaces: { shop: entry(shop, ["SHOP_*"]), blog: entry(blog, []) }, ...more };
    return { shop, blog, host: createHost(context, shop, { daemon, besideBot: false, env: { SHOP_REGION: "eu" } }) };
  }

  test("each has its own environments and its own allowances", async (context) => {
    const { shop, blog, host } = await startTwo(context, { slots: 1 });
    await host.start();
    const agent = shellAgent("echo $REGION > note", { env: { REGION: "${SHOP_REGION}" } });
    const claim = claimOf({ agent });
    await shop.reply(claim);
    const { environment } = shop.state(claim);
    const look = () => claimOf({ environment, agent: shellAgent("cat note || echo none") });
    context.expect(await Promise.all([shop.reply(look()), blog.reply(look())])).toEqual(["eu", "none"]);
    context.expect(await blog.run(claimOf({ agent }))).toMatchObject({
      failure: { message: context.expect.stringContaining('add "SHOP_REGION" to `workspaces.blog.allow.variables`') },
    });
  });

  test.skipIf(!hasBubblewrap)("one's agent can read neither the other's work nor its token", async (context) => {
    const { shop, blog, host } = await startTwo(context, { slots: 1 });
    symlinkSync(which.sync("bwrap"), join(host.bin, "bwrap"));
    await host.start();
    const sandboxed = (script: string) => claimOf({ agent: shellAgent(script, { sandbox: true }) });
    const note = await shop.reply(sandboxed('echo canary > note; echo "$PWD/note"'));
    const look = sandboxed(`cat ${note} ${host.home}/daemon.yaml 2>/dev/null; echo nothing`);
    context.expect([readFileSync(note, "utf8"), await blog.reply(look)]).toEqual(["canary\n", "nothing"]);
  });

  test("one that refuses the daemon, or never answers a claim, does not hold up another", async (context) => {
    const { shop, blog, host } = await startTwo(context);
    blog.answers.claim = () => new Promise(() => {});
    await host.start();
    context.expect(await shop.reply(hello())).toBe("hello");
    blog.leave();
    Object.assign(blog, { away: false, token: "a-new-token" });
    context.expect(await shop.reply(hello())).toBe("hello");
  });
});
