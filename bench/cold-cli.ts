import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { renderBrief } from "../daemon/prompts/brief.ts";
import { PROVIDERS } from "../daemon/providers/list.ts";
import type { Launch } from "../daemon/providers/provider.ts";
import { signal } from "../daemon/sandbox/process-tree.ts";
import { agentOf } from "../test/daemon/claims.ts";
import type { Crew, Model } from "./crew.ts";

/**
 * One of the crew's agents with no bot, daemon or sandbox: its CLI is launched for each turn, with the flags and files
 * that Crewline gives it. The home is kept, so only the first launch pays for setting it up.
 */
export function coldCli({ workspace, agents }: Crew, name: string, model: Model) {
  const agent = agentOf({ ...agents[name], name, command: undefined });
  const provider = PROVIDERS[agent.provider];
  const root = mkdtempSync(join(workspace.root, "cold-"));
  const [cwd, home, runtimeDirectory] = [join(root, "workdir"), join(root, "home"), join(root, "runtime")];
  for (const folder of [cwd, home, runtimeDirectory]) mkdirSync(folder);
  const brief = renderBrief({ agent, context: "", skills: [] });
  writeFileSync(join(cwd, provider.briefFile), brief);
  const env = { ...JSON.parse(JSON.stringify(workspace.env)), ...agent.env, HOME: home };
  const fixed = { agent, cwd, home, runtimeDirectory, brief, env, mcp: {}, hostHome: workspace.userHome };
  let last: string | undefined;

  /** Gives the times of the launch and of the model request, and the ways to take another turn and to end the process. */
  return async (prompt: string, { resume = false } = {}) => {
    let launched = 0;
    const launch: Launch = async ([file, ...args], options) => {
      launched = performance.now();
      const child = spawn(file!, args, { cwd, env: { ...env, ...options?.env }, detached: true });
      const exited = once(child, "exit").then(([exitCode]) => ({ exitCode }));
      const { stdin, stdout, stderr } = child;
      return { stdin, stdout, stderr, exited, kill: async () => void signal(-child.pid!, "SIGKILL") };
    };
    const session = resume ? last : undefined;
    const cli = await provider.start({ ...fixed, session, launch, onSecrets() {}, log: pino({ level: "silent" }) });
    async function turn() {
      const result = await cli.turn(prompt, { onEvent() {}, onActivity() {}, onSession: (id) => (last = id) });
      if (result.state !== "completed") throw new Error(`A cold ${name} failed: ${JSON.stringify(result)}`);
      return model.requests.at(-1)!.at;
    }
    const requested = await turn();
    return { launched, requested, turn, close: () => cli.close() };
  };
}
