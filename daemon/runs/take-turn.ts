import type { Outcome } from "../../core/protocol/run-events.ts";
import { TurnControl } from "../control/turn-control.ts";
import { filesOf, renderTurnPrompt, type Turn } from "../prompts/turn-prompt.ts";
import type { TurnObserver, TurnResult } from "../providers/provider.ts";
import { AgentProcess, type ProcessSpec } from "./agent-process.ts";
import type { Run } from "./execute-run.ts";
import type { PreparedRun } from "./prepare-run.ts";
import { fetchThreadFiles } from "./thread-files.ts";

/** Gives the agent its prompt. If its session cannot be resumed, it starts afresh, once, within this run. */
export async function takeTurn(run: Run, prepared: PreparedRun): Promise<Outcome> {
  let resumed = prepared.session !== undefined;
  let result = await attempt(run, prepared);
  if (result.state === "resume_rejected" && resumed) {
    resumed = false;
    run.reporter.update({ session: null });
    run.watchdog.preparing();
    result = await attempt(run, { ...prepared, session: undefined, contextLost: true });
  }
  if (result.state === "completed") return result;
  if (result.state === "failed") return { ...result, resumed };
  return { state: "failed", failure: { kind: "error", message: "The provider refused to start a new session." } };
}

async function attempt(run: Run, prepared: PreparedRun): Promise<TurnResult> {
  const { claim, slot, workspace, reporter, watchdog, signal } = run;
  const { spec, work, call, session, contextLost } = prepared;
  signal.throwIfAborted();
  const agentProcess = new AgentProcess(workspace, withRunVariables(spec, run), session);
  // Its failure is logged by the deferred call.
  signal.addEventListener("abort", () => void agentProcess.close().catch(() => {}));
  run.defer(() => agentProcess.close());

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
  const result = await control.during(observe(run), (observer) =>
    agentProcess.turn({ ...active, control }, renderTurnPrompt(turn, files), observer),
  );
  // A program that is told to stop may still exit with success.
  signal.throwIfAborted();
  if (result.state === "resume_rejected") await agentProcess.close();
  return result;
}

/** A program that serves one run can be told which. One that may serve several has `crewline whoami`. */
function withRunVariables(spec: ProcessSpec, { claim }: Run): ProcessSpec {
  if (spec.provider.longLived) return spec;
  const identity = { CREWLINE_RUN: claim.run, CREWLINE_THREAD: claim.thread.ref, CREWLINE_ROLE: claim.role };
  return { ...spec, env: { ...spec.env, ...identity } };
}

function observe({ reporter, watchdog }: Run): TurnObserver {
  let reported: string | undefined;
  return {
    onEvent(event) {
      watchdog.onEvent(event);
      reporter.event(event);
    },
    onActivity: () => watchdog.onActivity(),
    onSession(session) {
      if (session !== reported) reporter.update({ session });
      reported = session;
    },
  };
}
