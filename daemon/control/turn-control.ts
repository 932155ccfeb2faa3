import { randomUUID } from "node:crypto";
import { messageOf } from "../../core/errors.ts";
import { LONGEST_APPROVAL_INPUT, type Steer } from "../../core/protocol/control.ts";
import type { RunEvent } from "../../core/protocol/run-events.ts";
import type { Bot } from "../link/link.ts";
import { renderSteer } from "../prompts/turn-prompt.ts";
import type { ProviderProcess, TurnObserver, TurnResult } from "../providers/provider.ts";
import type { Run } from "../runs/execute-run.ts";
import { fetchThreadFiles } from "../runs/thread-files.ts";
import { approvalReason } from "./approval-rules.ts";

/** The bot says when there is news; this is for a word that got lost between two bots. */
const FALLBACK_POLL_MS = 10_000;

/** What people can do to one turn, and it to them: steering, approvals and questions. */
export class TurnControl {
  readonly #run: Run;
  readonly #process: ProviderProcess;
  readonly #workdir: string;
  readonly #ended = new AbortController();
  readonly #bot: Bot;
  /** Wakes given to the provider, and those of them that the model has got. */
  readonly #offered = new Set<number>();
  readonly #taken: number[] = [];
  readonly #approvals = new Map<string, (approved: boolean) => void>();
  readonly #openTools = new Set<string>();
  readonly #questions = new Set<string>();
  #takenBeforeAsking = 0;
  #wasRefused = false;
  #wasCut = false;

  constructor(run: Run, process: ProviderProcess, workdir: string) {
    this.#run = run;
    this.#process = process;
    this.#workdir = workdir;
    this.#bot = run.workspace.link.persistent(this.#ended.signal);
  }

  /** Attends to the turn that `takeTurn` takes. */
  async during(observer: TurnObserver, takeTurn: (observer: TurnObserver) => Promise<TurnResult>): Promise<TurnResult> {
    const { claim, workspace } = this.#run;
    const attend = (run: string = claim.run): void => void (run === claim.run && this.#attend());
    workspace.link.on("attend", attend).on("up", attend);
    const poll = setInterval(() => this.#approvals.size > 0 && attend(), FALLBACK_POLL_MS);
    try {
      const result = await takeTurn({
        ...observer,
        onEvent: (event) => {
          observer.onEvent(event);
          this.#onEvent(event);
        },
        onApproval: claim.agent.approvals.length > 0 ? (request) => void this.#decide(request) : undefined,
        onQuestion: (question) => {
          this.ask(question);
          this.#endIfAsked();
        },
      });
      const question = [...this.#questions].join("\n\n");
      if (this.#wasCut) return { state: "completed", text: "", question };
      return result.state === "completed" && question ? { ...result, question } : result;
    } finally {
      this.#ended.abort();
      clearInterval(poll);
      workspace.link.off("attend", attend).off("up", attend);
    }
  }

  /** The turn ends with this question, as soon as no tool is in use. */
  ask(question: string): void {
    if (this.#questions.size === 0) this.#takenBeforeAsking = this.#taken.length;
    this.#questions.add(question);
  }

  #onEvent(event: RunEvent): void {
    if (event.type === "tool_call") this.#openTools.add(event.id);
    if (event.type === "tool_result" && this.#openTools.delete(event.id)) this.#endIfAsked();
    // A provider takes no steer in the first moments of a turn.
    if (this.#wasRefused) void this.#attend();
  }

  #endIfAsked(): void {
    // A steer that the model has not acted on yet must get its chance.
    const isSteered = this.#offered.size > this.#takenBeforeAsking;
    if (this.#questions.size === 0 || this.#openTools.size > 0 || isSteered || this.#wasCut) return;
    this.#wasCut = true;
    this.#process.close().catch((error: unknown) => this.#logFailure(error));
  }

  async #attend(): Promise<void> {
    this.#wasRefused = false;
    try {
      const { steers, answers } = await this.#bot.call("run.attend", { run: this.#run.claim.run });
      // Steers go first, so that the reason for a denial reaches the model together with it.
      await this.#steer(steers.filter(({ wake }) => !this.#offered.has(wake)));
      for (const { id, approved } of answers) this.#approvals.get(id)?.(approved);
    } catch (error) {
      this.#logFailure(error);
    }
  }

  async #steer(steers: Steer[]): Promise<void> {
    if (steers.length === 0 || !this.#process.steer || this.#questions.size > 0) return;
    const { claim, log } = this.#run;
    const wakes = steers.map(({ wake }) => wake);
    const comments = steers.map(({ comment }) => comment);
    for (const wake of wakes) this.#offered.add(wake);
    const files = await fetchThreadFiles(
      comments.flatMap((comment) => comment.files),
      this.#workdir,
      (url) => this.#bot.call("file.get", { run: claim.run, url }),
    );
    // The process may by now be in another run's turn.
    if (this.#ended.signal.aborted) return;
    void this.#process.steer(renderSteer(comments, claim.thread, files)).then((taken) => this.#settle(wakes, taken));
    log.info("steering a run");
  }

  /** A wake stays owed until the bot hears that the model got it, so one that comes too late goes to a follow-up. */
  #settle(wakes: number[], taken: boolean): void {
    if (taken) {
      this.#taken.push(...wakes);
      this.#run.reporter.update({ steered: [...this.#taken] });
    } else {
      for (const wake of wakes) this.#offered.delete(wake);
      this.#wasRefused = true;
    }
  }

  async #decide({ id, tool, input }: { id: string; tool: string; input: string }): Promise<void> {
    let approved = false;
    try {
      const reason = approvalReason(this.#run.claim.agent.approvals, tool, input);
      approved = !reason || (await this.#run.watchdog.excuse(this.#askThread(tool, input, reason)));
    } catch (error) {
      this.#logFailure(error);
    }
    this.#process.answer?.(id, approved);
  }

  async #askThread(tool: string, input: string, reason: string): Promise<boolean> {
    const { claim, workspace } = this.#run;
    const id = randomUUID();
    const answered = new Promise<boolean>((resolve) => this.#approvals.set(id, resolve));
    try {
      const shown = workspace.redactor.redactJson({ tool, input, reason });
      const request = { ...shown, input: shown.input.slice(0, LONGEST_APPROVAL_INPUT + 1) };
      await this.#bot.call("run.approval", { run: claim.run, id, ...request });
      return await answered;
    } finally {
      this.#approvals.delete(id);
    }
  }

  #logFailure(error: unknown): void {
    if (!this.#ended.signal.aborted) this.#run.log.warn(`A steer or an approval failed: ${messageOf(error)}`);
  }
}
