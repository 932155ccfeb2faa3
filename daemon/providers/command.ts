import { failed } from "./failures.ts";
import { Output, oneShot, type Shot } from "./one-shot.ts";
import { describeExit } from "./program.ts";
import type { Provider, ProviderSpec, TurnObserver } from "./provider.ts";

/** Any executable: the prompt on stdin, the reply on stdout, and a non-zero exit fails. */
export const command: Provider = {
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".agent_context/skills" },
  loginVariables: [],
  longLived: false,
  start: async (spec) => oneShot(spec, (prompt, observer) => plan(spec, prompt, observer)),
};

function plan({ agent }: ProviderSpec, prompt: string, observer: TurnObserver): Shot {
  const output = new Output();
  let unfinishedLine = "";
  const report = (text: string): void => {
    if (text) observer.onEvent({ type: "text", text });
  };
  return {
    command: [...(agent.command ?? []), ...agent.args],
    stdin: prompt,
    read(text) {
      output.add(text);
      // Events hold whole lines, so that none has half of a secret.
      const end = text.lastIndexOf("\n") + 1;
      if (end > 0) report(unfinishedLine + text.slice(0, end));
      unfinishedLine = end > 0 ? text.slice(end) : unfinishedLine + text;
    },
    result(exit) {
      report(unfinishedLine);
      if (exit.exitCode !== 0) return failed("error", describeExit("The command", exit));
      return { state: "completed", text: output.text.trimEnd() };
    },
  };
}
