import { mentionLink } from "../../core/mention-links.ts";
import type { InboxItemView } from "../../core/protocol/automation-api.ts";
import { idOf, platformOf, type ThreadRef } from "../../core/refs.ts";
import type { Tx } from "../bot.ts";
import { linkTo, lockThread, type Thread } from "../mirror/threads.ts";
import { notice } from "../outbox/say.ts";
import { accountOn, everyIdOf } from "../people.ts";

const MAX_TEXT_LENGTH = 2000;

const NEEDS: Record<NewInboxItem["kind"], string> = {
  mention: "an agent has mentioned you",
  question: "an agent has a question",
  approval: "an agent waits for approval",
  failure: "its work has failed",
  review: "it is ready for review",
};

interface NewInboxItem {
  /** A person's id, or a key under `people`. */
  person: string;
  kind: InboxItemView["kind"];
  text: string;
  /** While an item with this key is open, another only changes its text. `settleInboxItem` takes it. */
  key?: string;
  /** The id of the person whose own action this is, if it is anyone's. */
  by?: string;
  /** Someone with no account on the thread's platform is mentioned where this request began. */
  request?: string;
  /** The caller's own post in the thread carries the mention. */
  pinged?: boolean;
}

/** Puts something in a person's inbox, and mentions them. */
export async function addInboxItem(tx: Tx, thread: Thread, item: NewInboxItem): Promise<void> {
  const { person, kind, key, by, request, pinged } = item;
  if (by && everyIdOf(tx.config, person).includes(by.toLowerCase())) return;
  const text = tx.bot.redactor.redact(item.text).slice(0, MAX_TEXT_LENGTH);
  const repeated = await tx.sql`
    update inbox set text = ${text} where key = ${key} and person = ${person} and settled_at is null returning id`;
  if (repeated.length > 0) return;
  await tx.sql`
    insert into inbox (person, kind, thread, text, key) values (${person}, ${kind}, ${thread.ref}, ${text}, ${key})
    on conflict do nothing`;
  const ping = pingOn(tx, thread.ref, person);
  if (ping && !pinged) await notice(tx, thread, text + ping);
  if (!ping && request) await pingAtOrigin(tx, thread, item, request);
}

/** Takes an item out of the inbox of everyone who has it. */
export async function settleInboxItem(tx: Tx, key: string): Promise<void> {
  await tx.sql`update inbox set settled_at = now() where key = ${key} and settled_at is null`;
}

/** A last paragraph that notifies a person on a thread's or a channel's platform. Empty if they have no account there. */
export function pingOn({ config }: Pick<Tx, "config">, place: ThreadRef, person: string): string {
  const platform = platformOf(place);
  const account = accountOn(config, person, platform);
  const reachable = platform !== "local" && account.startsWith(`${platform}:`);
  return reachable ? `\n\n${mentionLink("member", account, idOf(account))}` : "";
}

/** Only the thread is named, since those who read there may not be allowed to read it. */
async function pingAtOrigin(tx: Tx, thread: Thread, { person, kind }: NewInboxItem, request: string): Promise<void> {
  const [origin] = await tx.sql<Thread>`
    select ref, public from wakes join threads on ref = thread where wakes.request = ${request} order by id limit 1`;
  const ping = origin && (thread.public || !origin.public) && pingOn(tx, origin.ref, person);
  if (!origin || !ping) return;
  await notice(tx, await lockThread(tx, origin.ref), `${linkTo(thread)} needs you: ${NEEDS[kind]}.${ping}`);
}
