import type { Client } from "../client.ts";
import { followRequest } from "../follow.ts";
import { formatComment } from "../format.ts";
import { paint, print, printJson } from "../output.ts";

/** Not the thread that `send` and `chat` use, so that a real agent never finds the scripts in its history. */
const THREAD = "local:welcome";
const MESSAGE = "crew: what is in this directory?";

/** Sends one message to the starter crew through the whole path, and prints what comes back. */
export async function runDemo(client: Client, modelAgents: string[], json: boolean): Promise<void> {
  const sent = await client("POST /api/comments", { body: { thread: THREAD, body: MESSAGE } });
  if (json) return printJson({ ...sent, ...(await followRequest(client, sent, "nothing")) });
  print(`\n${formatComment({ author: { kind: "person", name: "you" }, body: MESSAGE })}`);
  await followRequest(client, sent, "replies");
  const [agent = "files"] = modelAgents;
  const found =
    modelAgents.length > 0 ? `Also in crewline.yaml, and run only when named: ${modelAgents.join(", ")}. ` : "";
  print(paint("dim", `\n${found}Try: crewline send --wait "${agent}: hello"`));
  print(paint("dim", "To set up your own crew, with a repository and Slack, Discord, GitHub or Linear: crewline init"));
}
