import { delimiter } from "node:path";
import { unlessAborted } from "../daemon/workdirs/unless-aborted.ts";
import { type AgentCliName, setUpAgentCli } from "../test/support/agent-clis.ts";
import { startGitRemote } from "../test/support/git-remote.ts";
import type { startModel } from "../test/support/model.ts";
import { createWorkspace } from "../test/support/workspace.ts";
import { DATABASES } from "./measure.ts";

export type Model = Awaited<ReturnType<typeof startModel>>;
export type Crew = Awaited<ReturnType<typeof startCrews>>[number];

/** On each database, the product with these agents: real CLIs, sandboxed, in a project with one repository. */
export function startCrews(model: Model, clis: Record<string, AgentCliName>, config: object = {}) {
  return Promise.all(
    DATABASES.map(async ({ label, options }) => {
      const remote = await startGitRemote();
      const workspace = await createWorkspace(await options());
      const agents: Record<string, object> = {};
      for (const [name, cli] of Object.entries(clis)) {
        const { path, env, agent } = setUpAgentCli(cli, model.url, workspace.userHome);
        Object.assign(workspace.env, env, { PATH: [workspace.env.PATH, path].join(delimiter) });
        agents[name] = agent;
      }
      // Only this level says when a process is warm.
      workspace.env.CREWLINE_LOG_LEVEL = "debug";
      await workspace.writeConfig({
        agents,
        projects: { shop: { repos: [remote.url], sources: ["local"] } },
        ...config,
      });
      await workspace.start();

      /** Gives the time of the mention, once the pairs' processes are paused and, for a new thread, the spares are back. */
      async function mention(thread: string, body: string, { reaches = [] as string[], isNew = false }) {
        const from = workspace.daemon.output().length;
        const began = performance.now();
        await workspace.send(thread, body);
        const lines = reaches.flatMap((name) =>
          (isNew ? [false, true] : [false]).map((spare) => new RegExp(`"agent":"${name}","spare":${spare}`)),
        );
        const warm = Promise.all(lines.map((line) => workspace.daemon.waitFor(line, from)));
        await unlessAborted(warm, AbortSignal.timeout(240_000)).catch(() => {
          throw new Error(`No process stayed warm:\n${workspace.daemon.output().slice(from)}`);
        });
        return began;
      }
      return { label, workspace, agents, mention, close: () => Promise.all([workspace.close(), remote.stop()]) };
    }),
  );
}
