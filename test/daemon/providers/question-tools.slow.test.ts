import { expect, test } from "vitest";
import { hasSandbox, openCliPair } from "./pair.ts";

const options = ["Dark", "Light"].map((label) => ({ label, description: `${label} green` }));
const questions = [{ id: "shade", question: "Which shade?", header: "Shade", multiSelect: false, options }];

test.skipIf(!hasSandbox).for([
  ["codex", "request_user_input"],
  ["qwen", "ask_user_question"],
] as const)("%s's own question tool becomes a question", async ([name, tool], { onTestFinished }) => {
  const pair = await openCliPair(name);
  onTestFinished(() => pair.close());
  pair.script(({ tools, toolResults }) =>
    toolResults.length > 0
      ? "Done."
      : { tool: { name: tools.find((one) => one.endsWith(tool))!, input: { questions } } },
  );
  const asked: string[] = [];
  await (await pair.start()).turn("Paint it.", { onQuestion: (question) => asked.push(question) });
  expect(asked).toEqual(["Which shade?\n\n- Dark: Dark green\n- Light: Light green"]);
});
