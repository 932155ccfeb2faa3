import type { ChangeRecord, CheckRecord, CommentRecord, Happening, IssueRecord, Store } from "./loopback-store.ts";

export type Json = ReturnType<typeof createJson>;

const time = (ms: number) => new Date(ms).toISOString().replace(/\.\d+/, "");
const user = (login: string) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });

/** Records in GitHub's shapes. An `old` server knows nothing of sub-issues and dependencies. */
export function createJson(store: Store, { web, api, old }: { web: string; api: string; old: boolean }) {
  const urlOf = (issue: IssueRecord, kind = "issues") => `${api}/repos/${issue.repo}/${kind}/${issue.number}`;

  function repository(name: string) {
    const repo = store.repos.find((repo) => repo.name === name)!;
    return {
      id: store.repos.indexOf(repo) + 1,
      full_name: repo.name,
      private: repo.private,
      clone_url: repo.cloneUrl ?? `${web}/${repo.name}.git`,
    };
  }

  function common(record: IssueRecord) {
    const { id, number, title, state } = record;
    return {
      ...{ id, number, title, state, body: record.body || null, user: user(record.user) },
      html_url: `${web}/${record.repo}/${record.pull ? "pull" : "issues"}/${number}`,
      labels: record.labels.map((name) => ({ name })),
      assignees: record.assignees.map(user),
      created_at: time(record.createdAt),
      updated_at: time(record.updatedAt),
    };
  }
  const mergedAt = (record: IssueRecord) => (record.pull?.merged ? time(record.updatedAt) : null);

  function issue(record: IssueRecord) {
    const relations = {
      parent_issue_url: record.parent && urlOf(record.parent),
      issue_dependencies_summary: { total_blocked_by: record.blockedBy.length },
    };
    return {
      ...common(record),
      url: urlOf(record),
      state_reason: record.stateReason ?? null,
      comments: store.comments.filter((comment) => comment.issue === record && comment.kind === "comment").length,
      ...(record.pull ? { pull_request: { merged_at: mergedAt(record) } } : old ? {} : relations),
    };
  }

  function pull(record: IssueRecord) {
    const { head, headRepo, base, draft = false, commit = "first", conflicts } = record.pull!;
    return {
      ...common(record),
      ...{ url: urlOf(record, "pulls"), draft, merged_at: mergedAt(record) },
      mergeable: !conflicts,
      requested_reviewers: (record.reviewers ?? []).map(user),
      head: { ref: head, sha: commit, repo: headRepo && { full_name: headRepo } },
      base: { ref: base, sha: "base", repo: repository(record.repo) },
    };
  }

  function comment(record: CommentRecord) {
    const said = { id: record.id, body: record.body, user: user(record.user) };
    if (record.kind === "review")
      return { ...said, state: record.state ?? "COMMENTED", submitted_at: time(record.createdAt) };
    const dated = { ...said, created_at: time(record.createdAt), updated_at: time(record.updatedAt) };
    if (record.kind === "comment") return { ...dated, issue_url: urlOf(record.issue) };
    const { path, line, hunk } = record.code!;
    const place = {
      path,
      line,
      diff_hunk: hunk,
      in_reply_to_id: record.replyTo,
      pull_request_review_id: record.review,
    };
    return { ...dated, ...place, pull_request_url: urlOf(record.issue, "pulls") };
  }

  function check({ id, name, result, log, status }: CheckRecord) {
    if (status) return { context: name, state: result, description: log, target_url: `${web}/ci/${id}` };
    const conclusion = result === "pending" ? null : result;
    return { id, name, conclusion, html_url: `${web}/runs/${id}`, app: { slug: "github-actions" }, output: {} };
  }

  function change(record: ChangeRecord) {
    const { id, event, label, assignee } = record;
    // As on GitHub, the actor of an assignment is the assignee.
    const people = assignee
      ? { actor: user(assignee), assignee: user(assignee), assigner: user(record.user) }
      : { actor: user(record.user) };
    const created_at = time(record.createdAt);
    const asked = record.reviewer && { requested_reviewer: user(record.reviewer), review_requester: user(record.user) };
    return { id, event, ...people, ...asked, created_at, label: label && { name: label }, issue: issue(record.issue) };
  }

  function webhook({ name, action, label, assignee, bodyBefore, ...happening }: Happening) {
    const { pull: branches, repo } = happening.issue;
    const envelope = { action, repository: repository(repo), sender: user(happening.user) };
    if (name === "push") return { ...envelope, ref: `refs/heads/${branches!.base}` };
    if (name === "status") return { ...envelope, ...check(happening.check!), branches: [{ name: branches!.head }] };
    if (name === "check_run")
      return { ...envelope, check_run: { ...check(happening.check!), check_suite: { head_branch: branches!.head } } };
    const key = { sub_issues: "sub_issue", issue_dependencies: "blocked_issue" }[name] ?? "issue";
    const said = happening.comment;
    return {
      ...envelope,
      requested_reviewer: happening.reviewer && user(happening.reviewer),
      ...(name.startsWith("pull_") ? { pull_request: pull(happening.issue) } : { [key]: issue(happening.issue) }),
      ...(said && { [said.kind === "review" ? "review" : "comment"]: comment(said) }),
      label: label && { name: label },
      assignee: assignee && user(assignee),
      changes: bodyBefore === undefined ? undefined : { body: { from: bodyBefore } },
    };
  }

  return { repository, issue, pull, comment, check, change, webhook };
}
