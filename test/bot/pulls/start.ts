import { afterAll, expect } from "vitest";
import type { Claim } from "../../../core/protocol/claim.ts";
import { type GitHubOptions, startGitHub } from "../../connectors/github/loopback-github.ts";
import { threadPath } from "../../support/operator.ts";
import { agents, startDrivenBot } from "../driven-bot.ts";

/** The bot on a GitHub of its own, with a host that the test plays. */
export async function startPulls(options: GitHubOptions) {
  const github = await startGitHub({ pageSize: 100, ...options });
  const repo = `${github.url}/acme/shop`;
  const config = {
    default_agent: "dev",
    agents: agents("dev reviewer", { reviewer: { read_only: true } }),
    projects: { shop: { repos: [repo], sources: ["local"] } },
    connectors: { github: github.config },
  };
  const bot = await startDrivenBot(config, { env: github.env });
  afterAll(async () => {
    await bot.close();
    await github.close();
  });
  github.sendWebhooksTo((request) => fetch(`${bot.url()}/webhooks/github`, request));
  const host = await bot.connect();
  let branches = 0;

  async function openFrom(claim: Claim) {
    const branch = `fix-${++branches}`;
    await host.call("run.pushed", { run: claim.run, repo, branch });
    const wanted = { repo, branch, base: "main", title: "Fix", body: "", draft: false };
    const { ref } = await host.api(claim, "POST", "/api/pulls", wanted);
    const pull = github.issueOf(ref);
    github.store.push(pull, `${branch}-a`);
    return { ref: ref as string, pull, push: (commit: string) => github.store.push(pull, `${branch}-${commit}`) };
  }

  return {
    ...{ github, repo, store: github.store, config, bot, host, openFrom },
    /** An assigned issue, for which `dev` has opened a pull request. */
    async opened() {
      const issue = await github.assign({ title: "Bug", name: "dev" });
      const claim = await host.take(issue, "dev");
      await host.call("run.update", { run: claim.run, session: `session of ${issue}` });
      const opened = await openFrom(claim);
      await host.finish(claim, "Opened.");
      return { issue, ...opened };
    },
    waitForState: (ref: string, state: string) => expect.poll(async () => (await bot.thread(ref)).state).toBe(state),
    waitForReason: (ref: string, reason: string) =>
      expect.poll(async () => (await bot.api("GET", threadPath(ref, "/why"))).at(-1)?.reason).toContain(reason),
    waitForText: (ref: string, text: string) =>
      expect.poll(async () => (await bot.said(ref)).join("\n")).toContain(text),
    runCount: async (ref: string) => (await bot.runs(ref)).length,
  };
}
