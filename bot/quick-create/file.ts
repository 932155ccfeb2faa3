import { toString as textOf } from "mdast-util-to-string";
import { UserError } from "../../core/errors.ts";
import { parseMarkdown } from "../../core/markdown.ts";
import type { Run } from "../../queue/rows.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { inOrderByKey } from "../in-order.ts";
import type { Actor } from "../issues/assignment.ts";
import { createIssue, type IssueDraft } from "../issues/create.ts";
import type { Comment } from "../mirror/comments.ts";
import { findThread, linkTo, lockThread, noSuchThread, type Thread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { workingProject } from "../projects.ts";
import { loadRequest } from "../routing/requests.ts";
import type { QuickCreate } from "./ask.ts";

const TITLE = /^.{1,100}/u;

/** By request. An agent's calls side by side would each find that there is no issue yet. */
const oneAtATime = inOrderByKey();

/** Creates an issue for an API call. A run that was woken to write one, or with an answer about it, gets only one. */
export async function createIssueFor(
  bot: Bot,
  run: Run | undefined,
  draft: IssueDraft,
  actorIn: (tx: Tx) => Promise<Actor>,
): Promise<Thread> {
  const [asked] = await bot.db.sql<QuickCreate>`
    select * from quick_creates where request = any(array(
      select case cause when 'quick_create' then request else quick_create end
      from wakes join requests on requests.id = request where run = ${run?.id} and state = 'delivered'))
    order by issue is not null`;
  if (!asked) return createIssue(bot, draft, actorIn);
  const made = await fileOnce(bot, asked, draft, actorIn, "");
  if (typeof made !== "string") return made;
  throw new UserError(`One issue was asked for, and ${made} is it. Comment there to add to it.`, { status: 409 });
}

/** When the agent made no issue, the person's own words become it. */
export async function fileAsTyped(bot: Bot, asked: QuickCreate): Promise<void> {
  const near = await findThread(bot.db.sql, asked.thread);
  if (!near) throw noSuchThread(asked.thread);
  // An issue that Crewline makes counts as trusted, so an outsider's message is only linked to.
  const [about] = await bot.db.sql<Comment>`select * from comments where id = ${asked.about} and trusted`;
  const body = [asked.words, about?.body].filter(Boolean).join("\n\n");
  const title = TITLE.exec(textOf(parseMarkdown(body.split("\n", 1)[0] ?? "")).trim())?.[0] ?? `From ${near.ref}`;
  const draft = { title, body, labels: [], after: [], near, project: await workingProject(bot, near) };
  const actorIn = async (tx: Tx): Promise<Actor> => ({
    author: "Crewline",
    request: await loadRequest(tx.sql, asked.request),
  });
  await fileOnce(
    bot,
    asked,
    draft,
    actorIn,
    ` ${code(asked.agent)} did not write it up, so it has the words as they were typed.`,
  );
}

/** Gives only the ref of an issue that was there already. */
function fileOnce(...filing: Parameters<typeof file>): Promise<Thread | string> {
  const [bot, { request }] = filing;
  return oneAtATime(request, async () => {
    const [made] = await bot.db.sql<QuickCreate>`select issue from quick_creates where request = ${request}`;
    return made?.issue ?? file(...filing);
  });
}

/** The request's id is the issue's key, so a second attempt after a lost answer finds the first. */
async function file(
  bot: Bot,
  asked: QuickCreate,
  draft: IssueDraft,
  actorIn: (tx: Tx) => Promise<Actor>,
  remark: string,
): Promise<Thread> {
  const { originator } = await loadRequest(bot.db.sql, asked.request);
  const origin = `Asked for by ${code(originator.name)} in ${linkTo(draft.near ?? { ref: asked.thread, url: null })}.`;
  const body = `${draft.body}\n\n${origin}`.trim();
  const issue = await createIssue(bot, { ...draft, body, key: asked.request }, actorIn);
  await inTransaction(bot, async (tx) => {
    const said = { replyTo: asked.comment, key: `issue for ${asked.request}` };
    await notice(tx, await lockThread(tx, asked.thread), `Created ${linkTo(issue)}.${remark}`, said);
    await tx.sql`update quick_creates set issue = ${issue.ref} where request = ${asked.request}`;
  });
  return issue;
}
