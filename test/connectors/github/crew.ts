import { setUpAgentCli } from "../../support/agent-clis.ts";
import { startGitRemote } from "../../support/git-remote.ts";
import { type Script, startModel } from "../../support/model.ts";
import { createWorkspace } from "../../support/workspace.ts";
import { startGitHub } from "./loopback-github.ts";

export type Crew = Awaited<ReturnType<typeof startCrew>>;

/** The built product as a GitHub App, with a git remote and the real Claude Code and Codex on a scripted model. */
export async function startCrew(script: Script, configure: (clis: { claude: object; codex: object }) => object) {
  const [remote, model] = await Promise.all([startGitRemote(), startModel(script)]);
  const repos = [{ name: "Acme/Shop", private: true, remote }];
  const github = await startGitHub({ login: "app", repos, pageSize: 20, config: { poll: "2s" } });
  const workspace = await createWorkspace({ env: github.env });
  const claude = setUpAgentCli("claude", model.url, workspace.userHome);
  const codex = setUpAgentCli("codex", model.url, workspace.userHome);
  Object.assign(workspace.env, claude.env, codex.env, { PATH: `${workspace.bin}:${claude.path}` });
  const config = configure({ claude: claude.agent, codex: codex.agent });
  await workspace.writeConfig({ ...config, connectors: { github: github.config } });
  github.sendWebhooksTo(async (request) => {
    const { method, headers } = request;
    return fetch(`${workspace.url}/webhooks/github`, { method, headers, body: await request.text() });
  });
  await workspace.start();

  return {
    ...{ github, remote, model, workspace },
    /** The bot's comments in a thread, without status messages and markers. */
    said: (thread: string) =>
      github
        .posts(thread)
        .map(({ text }) => text.replace(/\n\n<!-- .* -->$/, ""))
        .filter((text) => !/^\S+ \*\*[\w-]+\*\* · /.test(text)),
    async stop() {
      await workspace.close();
      await Promise.all([github.close(), remote.stop(), model.stop()]);
    },
  };
}

/** The thread that a prompt is about. */
export function threadOf(prompt: string): string {
  return prompt.match(/^# (?:Issue|Pull request) (\S+)/m)![1]!;
}
