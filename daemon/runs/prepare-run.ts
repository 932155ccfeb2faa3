import type { Claim } from "../../core/protocol/claim.ts";
import { checkPermissions } from "../host/permissions.ts";
import type { Bot } from "../link/link.ts";
import { patientCall } from "../link/patient-call.ts";
import { renderFacts } from "../prompts/turn-prompt.ts";
import { PROVIDERS } from "../providers/list.ts";
import { RunFailure } from "../providers/provider.ts";
import type { SpareOrder } from "../warm/spares.ts";
import type { Work } from "../workdirs/work.ts";
import type { AgentProcess, ProcessSpec } from "./agent-process.ts";
import { childEnv, withoutSecrets } from "./child-env.ts";
import type { Run } from "./execute-run.ts";
import { installAgentFiles } from "./install-agent-files.ts";
import { withScriptPaths } from "./script-paths.ts";

export interface PreparedRun {
  spec: ProcessSpec;
  work: Work;
  /** Calls that end with the run. */
  call: Bot["call"];
  /** The provider session to resume. */
  session?: string;
  contextLost: boolean;
  /** The process that already runs in the environment, whether or not it fits `spec`. */
  warm?: AgentProcess;
  /** Unset where the agent can have no spare. */
  spareOrder?: SpareOrder;
}

/** Gets the pair's environment ready for a process. The usual run waits on the bot for nothing here. */
export async function prepareRun(run: Run): Promise<PreparedRun> {
  const { workspace, reporter, watchdog, signal } = run;
  const provider = PROVIDERS[run.claim.agent.provider];
  if (!provider) {
    const message = `This host's Crewline has no provider ${run.claim.agent.provider}. Upgrade it.`;
    throw new RunFailure({ kind: "missing", message });
  }
  const fork = run.claim.thread.pull?.fork ?? false;
  const located = { ...run.claim, agent: withScriptPaths(run.claim) };
  const claim = fork ? withoutSecrets(located, provider.loginVariables) : located;
  const { agent, project, context } = claim;
  checkPermissions(claim, workspace.limits, workspace.settings);
  const env = childEnv(claim, provider.loginVariables, workspace);

  const spareOrder = provider.longLived && !fork ? { agent, project, context, provider } : undefined;
  const spare = spareOrder && !claim.environment ? workspace.spares.take(spareOrder) : undefined;
  if (spare) closeWithRun(run, spare);
  const environment = workspace.workdirs.acquire(spare?.spec.environment.id ?? claim.environment);
  run.defer(() => environment.release());
  const own = workspace.pool.take(environment.root);
  if (own) closeWithRun(run, own);
  await workspace.pool.vacated(environment.root);
  const kept = environment.id === claim.environment;
  if (!kept) reporter.update({ environment: environment.id, session: claim.session ? null : undefined });

  const onWaiting = (): void => {
    watchdog.stop();
    reporter.update({ state: "waiting_local_directory" });
  };
  const work = await workspace.workdirs.begin({ claim, environment, env, signal, onWaiting, onUncovered: run.fail });
  run.defer(() => work.end());
  workspace.redactor.addVariables(Object.entries(work.env));
  for (const warning of work.warnings) run.warnings.add(warning);
  watchdog.preparing();

  const call = patientCall(workspace.link, workspace.redactor, signal);
  const brief = await installAgentFiles({ agent, project, context, provider, files: work.files, workspace, call });
  work.files.put("context", contextFiles(claim, work));
  await work.injected();

  const leader = claim.role === "leader";
  const lostHere = !kept && (claim.environment ?? claim.session) !== undefined;
  return {
    spec: { agent, project, provider, environment, cwd: work.cwd, brief, fork, leader, env: { ...env, ...work.env } },
    work,
    call,
    session: kept ? claim.session : undefined,
    contextLost: claim.contextLost || lostHere,
    warm: spare ?? own,
    spareOrder: work.keepsProcess ? spareOrder : undefined,
  };
}

/** Unless it has gone to the warm pool by then. */
export function closeWithRun({ signal, defer }: Run, agentProcess: AgentProcess): void {
  const close = async (): Promise<void> => (agentProcess.resting ? undefined : agentProcess.close());
  // Its failure is logged by the deferred call.
  signal.addEventListener("abort", () => void close().catch(() => {}));
  defer(close);
}

/** They leave out the run's id, so that the usual follow-up rewrites neither. */
function contextFiles(claim: Claim, { checkouts, notes }: Work): { path: string; content: string }[] {
  const facts = renderFacts({ claim, checkouts, notes });
  const summary = `${facts}\n- Agent: ${claim.agent.name}, as ${claim.role}\n`;
  const files = [{ path: ".agent_context/issue_context.md", content: summary }];
  if (!claim.project) return files;
  const { name, repos, resources } = claim.project;
  const content = `${JSON.stringify({ project: name, repos, resources }, null, 2)}\n`;
  return [...files, { path: ".crewline/project/resources.json", content }];
}
