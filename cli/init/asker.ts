import { UserError } from "../../core/errors.ts";
import { printAside } from "../output.ts";

export interface Choice<Value> {
  value: Value;
  label: string;
  hint?: string;
}

/** How `init` talks. Every question but a secret has a usual answer, which is taken where nobody can be asked. */
export interface Asker {
  interactive: boolean;
  text(question: string, usual: string): Promise<string>;
  /** `variable` is where a script gives it. */
  secret(question: string, variable: string): Promise<string>;
  confirm(question: string, usual: boolean): Promise<boolean>;
  /** The first choice is the usual one. */
  one<Value extends string>(question: string, choices: [Choice<Value>, ...Choice<Value>[]]): Promise<Value>;
  some<Value extends string>(question: string, choices: Choice<Value>[], usual: Value[]): Promise<Value[]>;
  tell(text: string, kind?: "info" | "success" | "warn"): void;
  /** Shows a link, and opens it if that is allowed. */
  visit(url: string): Promise<void>;
}

export const scriptedAsker: Asker = {
  interactive: false,
  text: async (_question, usual) => usual,
  async secret(_question, variable) {
    throw new UserError(`${variable} is not set. Set it in the environment, or run \`crewline init\` on a terminal.`, {
      status: 401,
    });
  },
  confirm: async (_question, usual) => usual,
  one: async (_question, [{ value }]) => value,
  some: async (_question, _choices, usual) => usual,
  tell: printAside,
  visit: async (url) => printAside(url),
};

/** Asks until `read` takes the answer. With nobody to ask, its refusal is final. */
export async function askUntilValid<Value>(
  asker: Asker,
  question: string,
  usual: string,
  read: (answer: string) => Value | Promise<Value>,
): Promise<Value> {
  for (;;) {
    const answer = await asker.text(question, usual);
    try {
      return await read(answer.trim());
    } catch (error) {
      if (!(error instanceof UserError) || !asker.interactive) throw error;
      asker.tell(error.message, "warn");
    }
  }
}
