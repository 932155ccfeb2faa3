import type { DecisionView, IssueView, ThreadView } from "../core/protocol/api.ts";
import { fenceUntrusted } from "../core/untrusted-text.ts";
import { INSIDE_RUN } from "./client.ts";
import {
  formatAge,
  formatBody,
  formatComment,
  formatState,
  formatTable,
  formatTarget,
  indent,
  oneLine,
} from "./format.ts";
import { paint, plain } from "./output.ts";

/** The same thread, with what untrusted people wrote fenced as data. */
export function fenceThread(thread: ThreadView): ThreadView {
  // Stripping comes first, or an escape could hide the fence's end inside the text.
  const fence = (text: string, label: string): string => text && fenceUntrusted(plain(text), label);
  return {
    ...thread,
    title: thread.trusted ? thread.title : fence(thread.title, "title"),
    body: thread.trusted ? thread.body : fence(thread.body, "description"),
    comments: thread.comments.map((comment) =>
      comment.trusted ? comment : { ...comment, body: fence(comment.body, `comment by ${comment.author.name}`) },
    ),
  };
}

export async function formatThread(given: ThreadView): Promise<string> {
  const thread = fenceThread(given);
  const title = thread.trusted ? ` ${oneLine(thread.title)}` : `\n${indent(thread.title)}`;
  const facts = Object.entries({
    State: formatState(thread.state),
    Assignee: oneLine(thread.assignee),
    Priority: thread.priority,
    Labels: oneLine(thread.labels.join(", ")),
    Parent: thread.parent,
    Stage: thread.stage,
    "Blocked by": thread.blockedBy.join(", "),
    URL: oneLine(thread.url),
  }).flatMap(([name, value]) => (value ? `${paint("dim", `${name}:`)} ${value}` : []));
  const comments = thread.comments.map((comment) => {
    const reply = comment.replyTo ? `, replying to ${comment.replyTo}` : "";
    return formatComment(comment, `(${comment.author.kind}, comment ${comment.id}${reply}, ${formatAge(comment.at)})`);
  });
  return [
    [`${paint("bold", thread.ref)}${title}`.trimEnd(), ...facts].join("\n"),
    formatBody(thread.body),
    thread.children.length > 0 && `Sub-issues:\n${indent(await formatIssues(thread.children))}`,
    ...comments,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** A list does not say who wrote each title, so an agent gets all of it as data. */
export async function formatIssues(issues: (IssueView & { stage?: number | null })[]): Promise<string> {
  const staged = issues.some(({ stage }) => stage);
  const table = await formatTable(
    ["ISSUE", ...(staged ? ["STAGE"] : []), "STATE", "PRIORITY", "ASSIGNEE", "TITLE"],
    issues.map((issue) => [
      issue.ref,
      ...(staged ? [String(issue.stage ?? "")] : []),
      formatState(issue.state),
      issue.priority,
      oneLine(issue.assignee),
      oneLine(issue.labels.length > 0 ? `${issue.title} [${issue.labels.join(", ")}]` : issue.title),
    ]),
  );
  return INSIDE_RUN ? fenceUntrusted(table, "list of issues") : table;
}

export function formatDecision({ at, comment, author, reason, targets }: DecisionView): string {
  const heading = `${paint("bold", oneLine(author))} ${paint("dim", `(${comment ? `comment ${comment}, ` : ""}${formatAge(at)})`)}`;
  const outcomes = targets.length > 0 ? targets.map((target) => formatTarget(target)) : ["Nobody was woken."];
  return `${heading}\n${indent([oneLine(reason), ...outcomes].join("\n"))}`;
}
