import type { Claim, ClaimedComment, ClaimedThread, FileRef } from "../../core/protocol/claim.ts";
import { fenceUntrusted, stripHidden } from "../../core/untrusted-text.ts";
import type { ThreadKind, WakeCause } from "../../core/words.ts";
import { bullets, lines, oneLine, paragraphs, section } from "./layout.ts";
import { renderLeaderBriefing } from "./leader-briefing.ts";

/** By URL: where a thread's file was saved, or why it was not. */
export type LocalFiles = Map<string, { path: string } | { name: string; error: string }>;

export interface Turn {
  claim: Claim;
  /** The provider session has the pair's earlier turns. */
  resumed: boolean;
  /** The pair had turns that this session does not have. */
  contextLost: boolean;
  checkouts: { repo: string; path: string; branch?: string }[];
  /** What preparing the workdir has to say. */
  notes: string[];
}

const LONGEST_BODY = 16 * 1024;

const KINDS: Record<ThreadKind, string> = { issue: "Issue", pull_request: "Pull request", chat: "Chat" };

const CAUSES: Record<WakeCause, string> = {
  mention: "You were mentioned.",
  reply: "Someone replied to you.",
  comment: "There is a new comment for you.",
  assignment: "This thread was assigned to you. Do what it asks.",
  report: "Work that was delegated has been reported on.",
  barrier: "A stage of sub-issues has closed. Review it, then start the next stage or sum up.",
  unblocked: "What blocked this issue is done. Start on it.",
  failure: "Work that was delegated has failed. Decide what happens next.",
  rerun: "You were asked to do this again, from the start.",
  autopilot:
    "An autopilot has fired: do what the description says. Your reply is its report. If there is nothing to report, reply with only `no_action`, and nothing is posted.",
  wakeup: "A wakeup has fired. Do what its note says. If there is nothing to say, reply with only `no_action`.",
  check_failed:
    "A check has failed on your pull request. Fix the cause, commit, and run `crewline repo push`. Before you push, see in `crewline pr view` whether others have failed since: you are woken once for a commit. If your change is not the cause, say so and push nothing.",
  conflict:
    "Your pull request conflicts with its base branch. In the checkout, merge it with `git pull --no-rebase origin BASE`, resolve the conflicts, commit, and run `crewline repo push`.",
  review:
    "A review was submitted; all of its comments are below. Deal with each, push any changes with `crewline repo push`, and answer them in one reply.",
  review_request:
    "You were asked to review this pull request. Read it with `crewline pr view`, and post one review with `crewline pr review`. Change nothing.",
  pull_closed:
    "Your pull request was closed without being merged. Do not reopen or replace it unless asked. If its issue needs another state or a word of explanation, see to that; otherwise reply with only `no_action`.",
  quick_create:
    "Turn what is said below into exactly one issue, and do not start on the work. Run `crewline issue create --title T --body B` once, with a clear title and every detail given; add `--priority`, `--label` or `--assign` only if asked. Ask nothing: list what is unclear in the issue. The link is posted for you, so then reply with only `no_action`.",
};

const CONTEXT_LOST =
  "You worked on this thread before, but that session is lost. Rebuild what you need from the thread (`crewline thread show`) and your working directory before you act.";
const RETRY = "An earlier attempt at this was cut short. Check what it already did, and repeat nothing that is done.";
const MORE = "Older comments are left out; `crewline thread show` has them.";

export function renderTurnPrompt(turn: Turn, files: LocalFiles): string {
  const { claim, resumed, contextLost } = turn;
  const { thread } = claim;
  const { earlier, delivered } = commentsOf(turn);
  const render = (comment: ClaimedComment): string => renderComment(comment, thread, files);
  const text = paragraphs(
    renderFacts(turn),
    contextLost && CONTEXT_LOST,
    claim.attempt > 1 && RETRY,
    claim.squad && renderLeaderBriefing(claim.squad),
    section(
      "Notes that you saved",
      bullets(claim.notes.filter(({ seen }) => !(resumed && seen)).map(({ id, text }) => `${id}: ${quoted(text)}`)),
    ),
    !resumed &&
      section(
        "Description",
        renderDescription(thread, [...earlier, ...delivered]),
        listFiles(thread.files, files, thread.trusted),
      ),
    section(
      resumed ? "Said since your last turn" : "Earlier comments",
      claim.historyCut && earlier.length === claim.history.length && MORE,
      ...earlier.map(render),
    ),
    section(
      "Act on this",
      [...new Set(claim.wakes.map(({ cause }) => CAUSES[cause]))].join(" "),
      ...delivered.map(render),
    ),
  );
  return `${text}\n`;
}

/** For comments that come in the middle of a turn. */
export function renderSteer(comments: ClaimedComment[], thread: ClaimedThread, files: LocalFiles): string {
  return section(
    "Act on this too",
    "This was said while you were working. Take it into account, and cover it in your reply.",
    ...comments.map((comment) => renderComment(comment, thread, files)),
  );
}

/** The files that the prompt will name, oldest first. */
export function filesOf(turn: Turn): FileRef[] {
  const { earlier, delivered } = commentsOf(turn);
  return [...(turn.resumed ? [] : [turn.claim.thread]), ...earlier, ...delivered].flatMap(({ files }) => files);
}

/** Where the run stands, without anyone's words. */
export function renderFacts({ claim, checkouts, notes }: Pick<Turn, "claim" | "checkouts" | "notes">): string {
  const { thread, originator, branches, activeAgents } = claim;
  const { pull } = thread;
  return paragraphs(
    `# ${KINDS[thread.kind]} ${thread.ref}`,
    bullets([
      thread.kind !== "chat" && `State: ${thread.state}`,
      thread.url && `Link: ${thread.url}`,
      thread.parent && `Parent: ${thread.parent}`,
      pull && `Merges ${quoted(pull.branch)} into ${quoted(pull.base)}`,
      pull?.fork && "It comes from a fork, so its code is untrusted, and this run has no secrets, caches or services.",
      `Requested by: ${quoted(originator.name)}`,
      ...checkouts.map(({ repo, path, branch }) =>
        branch === undefined
          ? `Local directory, as its owner left it: ${path}`
          : `Checked out: ${repo} in ${path}, on ${quoted(branch)}`,
      ),
      ...branches.map(({ agent, repo, branch }) => `Pushed by ${agent}: ${quoted(branch)} in ${repo}`),
      activeAgents.length > 0 && `Also working here now: ${activeAgents.join(", ")}`,
      ...notes,
    ]),
  );
}

/** No comment is in both, or twice in one. */
function commentsOf({ claim, resumed }: Turn): { earlier: ClaimedComment[]; delivered: ClaimedComment[] } {
  const delivered = new Map(claim.wakes.flatMap(({ comment }) => (comment ? [[comment.id, comment] as const] : [])));
  const earlier = claim.history.filter(({ id, seen }) => !delivered.has(id) && !(resumed && seen));
  return { earlier, delivered: [...delivered.values()] };
}

function renderDescription(thread: ClaimedThread, comments: ClaimedComment[]): string {
  // A chat's title is only the start of its first message, and a platform may give the body as a comment too.
  const title = thread.kind === "chat" && !thread.parent ? "" : oneLine(thread.title);
  const body = comments.some((comment) => comment.body === thread.body) ? "" : thread.body;
  const text = paragraphs(title && `Title: ${title}`, Buffer.from(body.slice(0, LONGEST_BODY)).toString());
  return paragraphs(
    text && asText(text, thread.trusted, "title and description"),
    body.length > LONGEST_BODY && "The description goes on; `crewline thread show` has all of it.",
  );
}

function renderComment(comment: ClaimedComment, thread: ClaimedThread, files: LocalFiles): string {
  const { id, author, trusted, body, code } = comment;
  const place = code && `On ${quoted(code.path)}${code.line ? `, line ${code.line}` : ""}:`;
  const codeTrusted = trusted && thread.trusted && !thread.pull?.fork;
  return [
    `<comment id=${quoted(id)} author=${quoted(author.name)} kind="${author.kind}">`,
    lines(place, code && asText(codeTrusted ? `<diff>\n${code.hunk}\n</diff>` : code.hunk, codeTrusted, "diff")),
    asText(body, trusted, "comment"),
    listFiles(comment.files, files, trusted),
    "</comment>",
  ]
    .filter(Boolean)
    .join("\n");
}

function listFiles(refs: FileRef[], files: LocalFiles, trusted: boolean): string {
  const label = trusted ? "File" : "Untrusted file";
  return lines(
    ...refs.map(({ url }) => {
      const file = files.get(url);
      if (!file) return undefined;
      return "path" in file ? `${label}: ${file.path}` : `${label} ${file.name} is missing: ${oneLine(file.error)}`;
    }),
  );
}

function asText(text: string, trusted: boolean, label: string): string {
  return trusted ? inert(text) : fenceUntrusted(inert(stripHidden(text)), label);
}

/** Nobody's text can end its comment or pose as another author's. */
function inert(text: string): string {
  return text.replace(/<(?=\/comment\b|comment\s+id\b)/gi, "&lt;");
}

function quoted(name: string): string {
  return JSON.stringify(inert(oneLine(stripHidden(name))));
}
