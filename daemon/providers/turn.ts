import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Usage } from "../../core/protocol/run-events.ts";
import type { TurnObserver, TurnResult } from "./provider.ts";
import { questionOf } from "./questions.ts";

/** A turn in progress. Drivers tell it what their CLI does; it makes the events and keeps the reply. */
export class Turn {
  readonly observer: TurnObserver;
  usedTool = false;
  /** What the agent has said since it last used a tool. */
  answer = "";
  #earlierAnswers: string[] = [];
  #streamed: { type: "text" | "thinking"; text: string } | undefined;
  #approvals = new Map<string, (approved: boolean) => void>();
  #steers = new Map<string, (taken: boolean) => void>();

  constructor(observer: TurnObserver) {
    this.observer = observer;
  }

  /** Part of a block, which becomes one event when something else follows it. */
  stream(type: "text" | "thinking", text: string): void {
    if (!text) return;
    if (this.#streamed?.type !== type) this.endBlock();
    this.#streamed = { type, text: (this.#streamed?.text ?? "") + text };
  }

  endBlock(): void {
    const block = this.#streamed;
    this.#streamed = undefined;
    if (!block?.text.trim()) return;
    this.observer.onEvent(block);
    if (block.type === "text") this.answer = paragraphs([this.answer, block.text]);
  }

  block(type: "text" | "thinking" | "error", text: string): void {
    this.endBlock();
    if (type === "error") this.observer.onEvent({ type, text });
    else this.stream(type, text);
    this.endBlock();
  }

  toolCall(id: string, name: string, input: unknown): void {
    this.endBlock();
    this.usedTool = true;
    this.answer = "";
    this.observer.onEvent({ type: "tool_call", id, name, input: describeInput(input) });
  }

  toolResult(id: string, output: unknown, isError: boolean): void {
    this.endBlock();
    this.observer.onEvent({ type: "tool_result", id, output: describeOutput(output), isError });
  }

  usage(usage: Usage): void {
    if (Object.values(usage).some(Boolean)) this.observer.onEvent({ type: "usage", usage });
  }

  /** Whether the agent may use the tool. */
  async ask(tool: string, input: unknown): Promise<boolean> {
    const question = questionOf(tool, input);
    if (question) {
      this.observer.onQuestion?.(question);
      return false;
    }
    if (!this.observer.onApproval) return true;
    const id = randomUUID();
    const answered = new Promise<boolean>((resolve) => this.#approvals.set(id, resolve));
    this.observer.onApproval({ id, tool, input: describeInput(input) });
    return answered;
  }

  decide(id: string, approved: boolean): void {
    this.#approvals.get(id)?.(approved);
    this.#approvals.delete(id);
  }

  /** Resolves once it is known whether the CLI took this steer into the conversation. */
  awaitSteer(id: string): Promise<boolean> {
    return new Promise((resolve) => this.#steers.set(id, resolve));
  }

  get hasWaitingSteers(): boolean {
    return this.#steers.size > 0;
  }

  settleSteer(id: string, taken: boolean): void {
    const resolve = this.#steers.get(id);
    if (!resolve) return;
    this.#steers.delete(id);
    resolve(taken);
    if (!taken) return;
    // What came before a late steer answers the earlier comments, and stays in the reply.
    this.endBlock();
    this.#earlierAnswers.push(this.answer);
    this.answer = "";
  }

  completed(): TurnResult {
    this.endBlock();
    return { state: "completed", text: paragraphs([...this.#earlierAnswers, this.answer]) };
  }

  /** Refuses whatever still waits. */
  end(): void {
    this.endBlock();
    for (const resolve of [...this.#approvals.values(), ...this.#steers.values()]) resolve(false);
    this.#approvals.clear();
    this.#steers.clear();
  }
}

function paragraphs(texts: string[]): string {
  return texts.filter(Boolean).join("\n\n");
}

const shellInputSchema = z.object({ command: z.string() });
const textBlocksSchema = z.array(z.object({ text: z.string().catch("[not text]") }));

function describeInput(input: unknown): string {
  if (typeof input === "string") return input;
  return shellInputSchema.safeParse(input).data?.command ?? JSON.stringify(input ?? {});
}

function describeOutput(output: unknown): string {
  if (typeof output === "string") return output;
  const blocks = textBlocksSchema.safeParse(output ?? []).data;
  return blocks ? blocks.map((block) => block.text).join("\n") : JSON.stringify(output);
}
