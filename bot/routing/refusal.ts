import type { Person } from "../../connectors/events.ts";
import type { Tx } from "../bot.ts";
import { saveThread, type Thread } from "../mirror/threads.ts";
import { notice } from "../outbox/say.ts";
import { explainSilence } from "../outbox/silence.ts";
import { recordDecision } from "./dispatch.ts";

const REFUSAL = "Sorry, only members of this team can direct Crewline's agents. Please ask one of them.";

/** Tells outsiders once per thread, so that they cannot make the bot flood it. */
export async function refuseOutsider(tx: Tx, thread: Thread, person: Person, comment?: number): Promise<void> {
  recordDecision(tx, thread, { author: person.name, comment }, "Its author is not trusted.");
  if (person.bot) return;
  if (thread.refused)
    return explainSilence(tx, thread, "No agent was woken: they take only members' requests.", comment);
  await saveThread(tx, { ...thread, refused: true });
  await notice(tx, thread, REFUSAL, { replyTo: comment });
}
