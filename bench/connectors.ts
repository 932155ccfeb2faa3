import { join } from "node:path";
import { execa } from "execa";
import pRetry from "p-retry";
import { startDiscord } from "../test/connectors/discord/loopback.ts";
import { startGitHub } from "../test/connectors/github/loopback-github.ts";
import { startLinear } from "../test/connectors/linear/loopback.ts";
import type { LoopbackPlatform } from "../test/connectors/loopback.ts";
import { startLoopbackSlack } from "../test/connectors/slack/loopback-slack.ts";
import { setUpAgentCli } from "../test/support/agent-clis.ts";
import { startGitRemote } from "../test/support/git-remote.ts";
import { startModel } from "../test/support/model.ts";
import { createWorkspace, type Workspace } from "../test/support/workspace.ts";
import { DATABASES, interleave, type Measure, rounds, timed } from "./measure.ts";
import { createPromptClock } from "./prompt-clock.ts";

const MISSED = 200;

export const measure: Measure = {
  method: `From a follow-up mention being made on a loopback platform (webhooks for GitHub and Linear, sockets for Slack and Discord) until a warm, sandboxed agent that only notes the time has read its prompt. The baseline is Claude Code from a cold launch to its model request. Catch-up is from starting the bot until ${MISSED} mentions that it missed are all queued.`,
  async *run() {
    const model = await startModel(() => "Done.");
    const remote = await startGitRemote();
    for (const { label, options } of DATABASES) {
      const platforms: Record<string, LoopbackPlatform> = {
        github: await startGitHub({ pageSize: 100, repos: [{ name: "acme/shop", remote }] }),
        linear: await startLinear({ webhooks: true }),
        slack: await startLoopbackSlack(),
        discord: await startDiscord(),
      };
      const named = Object.entries(platforms);
      const database = await options();
      const workspace = await createWorkspace({
        ...database,
        env: Object.assign(database.env, ...named.map(([, { env }]) => env)),
      });
      const clock = await createPromptClock(workspace);
      await workspace.writeConfig({
        agents: { echo: clock.waiting },
        connectors: Object.fromEntries(named.map(([name, { config }]) => [name, config])),
      });
      for (const [name, platform] of named)
        platform.sendWebhooksTo?.((request) => fetch(`${workspace.url}/webhooks/${name}`, request));
      await workspace.start();

      const samplers: Record<string, () => Promise<number>> = {
        cold: coldClaude(model, workspace),
        local: () => clock.time(() => workspace.send("local:bench", "Please look.")),
      };
      const writes: number[] = [];
      for (const [name, platform] of named) {
        const mention = platform.mention("Hello.");
        await clock.time(() => mention);
        const { thread, commentId } = await mention;
        samplers[name] = () => clock.time(() => platform.comment(thread, "Please look.", { mention: true }));
        await until(() => platform.posts(thread).length > 0);
        writes.push(platform.posts(thread).length + Number(platform.acknowledged(thread, commentId)));
      }
      const { cold, ...own } = await interleave(20, samplers, 5);
      for (const [name, samples] of Object.entries(own)) {
        const target = label === "Postgres" ? { sooner: 10 } : undefined;
        yield {
          name: `${name}, ${label}`,
          unit: "ms",
          samples,
          baseline: { name: "cold Claude Code", samples: cold! },
          target,
        };
      }
      yield {
        name: `Posts and reactions for a short run, ${label}`,
        unit: "count",
        samples: [Math.max(...writes)],
        target: { under: 4 },
      };

      await workspace.stop();
      const missed = rounds(MISSED / 4) * named.length;
      for (let mention = 0; mention < missed; mention++) {
        const [, platform] = named[mention % named.length]!;
        platform.setPush(false);
        await platform.mention("While you were out.");
      }
      const caughtUp = await timed(async () => {
        await workspace.serve("bot");
        await until(async () => (await workspace.runs()).filter(({ state }) => state === "queued").length === missed);
      });
      yield { name: `Start and catch-up, ${label}`, unit: "ms", samples: [caughtUp] };
      await workspace.close();
      for (const [, platform] of named) await platform.close();
    }
    await Promise.all([model.stop(), remote.stop()]);
  },
};

function coldClaude(model: Awaited<ReturnType<typeof startModel>>, { userHome, directory, bin }: Workspace) {
  const { path, env, agent } = setUpAgentCli("claude", model.url, userHome);
  return async () => {
    const began = performance.now();
    await execa(join(path, "claude"), ["-p"], {
      input: "Please look.",
      cwd: directory,
      extendEnv: false,
      env: { ...env, ...agent.env, PATH: bin },
    });
    return model.requests.at(-1)!.at - began;
  };
}

function until(holds: () => unknown) {
  const check = async () => {
    if (!(await holds())) throw new Error(`This never came true: ${holds}`);
  };
  return pRetry(check, { retries: 1200, factor: 1, minTimeout: 100 });
}
