import type { PullRequestHead } from "../../core/protocol/claim.ts";
import type { ThreadState } from "../../core/words.ts";
import type { ThreadSnapshot } from "../events.ts";
import { fromBody } from "./comments.ts";
import { refOf, refOfUrl, sourceOf } from "./ids.ts";
import { highestPriority, openState } from "./labels.ts";
import { type Issue, isPull } from "./payloads.ts";
import type { Scope } from "./site.ts";

/** What the payload says of a thread. It may lack a pull request's head, the parent and the blockers. */
export function toSnapshot(scope: Scope, issue: Issue): ThreadSnapshot {
  const { body, author, files } = fromBody(scope, issue);
  return {
    ref: refOf(scope.repo, issue.number),
    source: sourceOf(scope.repo),
    kind: isPull(issue) ? "pull_request" : "issue",
    title: issue.title,
    body,
    author,
    url: issue.html_url,
    state: stateOf(issue),
    priority: highestPriority(issue.labels),
    labels: issue.labels,
    public: scope.public,
    direct: false,
    files,
    pull: headOf(scope, issue),
    parent: issue.parent_issue_url && refOfUrl(issue.parent_issue_url),
    blockedBy: issue.issue_dependencies_summary?.total_blocked_by === 0 ? [] : undefined,
  };
}

export function stateOf(issue: Issue): ThreadState {
  if (issue.state !== "closed") return openState(issue.labels);
  if (isPull(issue)) return (issue.merged_at ?? issue.pull_request?.merged_at) ? "done" : "cancelled";
  return issue.state_reason === "not_planned" || issue.state_reason === "duplicate" ? "cancelled" : "done";
}

function headOf(scope: Scope, { number, head, base }: Issue): PullRequestHead | undefined {
  const ref = refOf(scope.repo, number);
  if (head && base)
    scope.heads.set(ref, {
      repo: scope.cloneUrl,
      base: base.ref,
      branch: head.ref,
      fetchRef: `refs/pull/${number}/head`,
      // A fork that was deleted leaves no repository.
      fork: !head.repo || head.repo.full_name !== base.repo?.full_name,
    });
  return scope.heads.get(ref);
}
