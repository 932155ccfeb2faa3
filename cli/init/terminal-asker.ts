import * as prompts from "@clack/prompts";
import { openBrowser } from "../browser.ts";
import { EXIT } from "../exit-codes.ts";
import { plain, print } from "../output.ts";
import type { Asker, Choice } from "./asker.ts";

export function terminalAsker({ browser }: { browser: boolean }): Asker {
  prompts.intro("Set up Crewline");
  return {
    interactive: true,
    text: (message, initialValue) => answer(prompts.text({ message, initialValue, defaultValue: "" })),
    secret: (message) =>
      answer(prompts.password({ message, validate: (text) => (text?.trim() ? undefined : "Paste it here.") })),
    confirm: (message, initialValue) => answer(prompts.confirm({ message, initialValue })),
    one: (message, choices) => answer(prompts.select({ message, options: asOptions(choices) })),
    some: (message, choices, initialValues) =>
      answer(prompts.multiselect({ message, options: asOptions(choices), initialValues, required: false })),
    tell: (text, kind = "info") => prompts.log[kind](plain(text)),
    async visit(url) {
      // With no margin, so that a link that fills several lines can be copied.
      print(`\n${plain(url)}\n`);
      if (browser) await openBrowser(url);
    },
  };
}

async function answer<Value>(asking: Promise<Value>): Promise<Exclude<Value, symbol>> {
  const given = await asking;
  if (!prompts.isCancel(given)) return given as Exclude<Value, symbol>;
  prompts.cancel("Stopped. Tokens that were accepted are in .env, so `crewline init` will not ask for them again.");
  process.exit(EXIT.interrupted);
}

/** The library's type for an option cannot be resolved for a type parameter. */
function asOptions<Value>(choices: Choice<Value>[]): prompts.Option<Value>[] {
  return choices as prompts.Option<Value>[];
}
