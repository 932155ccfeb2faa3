import type { Outcome } from "../../core/protocol/run-events.ts";
import { TurnControl } from "../control/turn-control.ts";
import { filesOf, renderTurnPrompt, type Turn } from "../prompts/turn-prompt.ts";
import type { TurnObserver, TurnResult } from "../providers/provider.ts";
import { AgentProcess, type ProcessSpec } from "./agent-process.ts";
import type { Run } from "./execute-run.ts";
import { closeWithRun, type PreparedRun } from "./prepare-run.ts";
import { fetchThreadFiles } from "./thread-files.ts";

/** Gives the agent its prompt. If its session cannot be resumed, it starts afresh, once, within this run. */
export async function takeTurn(run: Run, prepared: PreparedRun): Promise<Outcome> {
  let resumed = prepared.session !== undefined;
  let result = await attempt(run, prepared);
  if (result.state === "resume_rejected" && resumed) {
    resumed = false;
    run.reporter.update({ session: null });
    run.watchdog.preparing();
    result = await attempt(run, { ...prepared, session: undefined, contextLost: true, warm: undefined });
  }
  if (result.state === "completed") return result;
  if (result.state === "failed") return { ...result, resumed };
  return { state: "failed", failure: { kind: "error", message: "The provider refused to start a new session." } };
}

/** A warm process that turns out to be dead is replaced, as long as the agent has done nothing yet. */
async function attempt(run: Run, prepared: PreparedRun): Promise<TurnResult> {
  const { warm, spec, session } = prepared;
  if (warm && (await warm.fits(spec, run.claim, session))) {
    const result = await turnIn(warm, run, prepared);
    if (result.state !== "failed" || !warm.diedUnheard) return result;
    run.watchdog.preparing();
  }
  await warm?.close();
  run.signal.throwIfAborted();
  const fresh = new AgentProcess(run.workspace, withRunVariables(spec, run), session);
  closeWithRun(run, fresh);
  return turnIn(fresh, run, prepared);
}

async function turnIn(agentProcess: AgentProcess, run: Run, prepared: PreparedRun): Promise<TurnResult> {
  const { claim, slot, workspace, reporter, watchdog, signal } = run;
  const { spec, work, call, session, contextLost } = prepared;
  const turn: Turn = {
    claim,
    resumed: session !== undefined,
    contextLost,
    checkouts: work.checkouts,
    notes: work.notes,
  };
  const download = (url: string): Promise<{ base64: string }> => call("file.get", { run: claim.run, url });
  const files = await fetchThreadFiles(filesOf(turn), spec.environment.workdir, download);
  const control = new TurnControl(run, await agentProcess.ready(), spec.environment.workdir);
  signal.throwIfAborted();

  reporter.update({ state: "running" });
  watchdog.running(agentProcess.sandbox.memoryBytes);
  const active = { claim, slot, work, call, redactor: workspace.redactor, onActivity: () => watchdog.onActivity() };
  const result = await control.during(observe(run, prepared), (observer) =>
    agentProcess.turn({ ...active, control }, renderTurnPrompt(turn, files), observer),
  );
  for (const problem of agentProcess.mcpProblems) run.warnings.add(problem);
  const staysWarm = workspace.pool.enabled && work.keepsProcess && (await agentProcess.canRest());
  // A program that is told to stop may still exit with success.
  signal.throwIfAborted();
  if (staysWarm) workspace.pool.put(spec.environment.root, agentProcess);
  if (result.state === "resume_rejected") await agentProcess.close();
  return result;
}

/** A program that serves one run can be told which. One that may serve several has `crewline whoami`. */
function withRunVariables(spec: ProcessSpec, { claim }: Run): ProcessSpec {
  if (spec.provider.longLived) return spec;
  const identity = { CREWLINE_RUN: claim.run, CREWLINE_THREAD: claim.thread.ref, CREWLINE_ROLE: claim.role };
  return { ...spec, env: { ...spec.env, ...identity } };
}

function observe({ workspace, reporter, watchdog, started }: Run, { spareOrder }: PreparedRun): TurnObserver {
  let reported: string | undefined;
  let hasAnswered = false;
  return {
    onEvent(event) {
      watchdog.onEvent(event);
      reporter.event(event);
      if (hasAnswered || event.type === "error") return;
      hasAnswered = true;
      started();
      if (spareOrder) workspace.spares.want(spareOrder);
    },
    onActivity: () => watchdog.onActivity(),
    onSession(session) {
      if (session !== reported) reporter.update({ session });
      reported = session;
    },
  };
}
