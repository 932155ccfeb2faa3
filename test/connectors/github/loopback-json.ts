import type { ChangeRecord, CommentRecord, Happening, IssueRecord, Store } from "./loopback-store.ts";

export type Json = ReturnType<typeof createJson>;

const time = (ms: number) => new Date(ms).toISOString().replace(/\.\d+/, "");
const user = (login: string) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });

/** Records in GitHub's shapes. An `old` server knows nothing of sub-issues and dependencies. */
export function createJson(store: Store, { web, api, old }: { web: string; api: string; old: boolean }) {
  const urlOf = (issue: IssueRecord, kind = "issues") => `${api}/repos/${issue.repo}/${kind}/${issue.number}`;

  function repository(name: string) {
    const repo = store.repos.find((repo) => repo.name === name)!;
    return { full_name: repo.name, private: repo.private, clone_url: repo.cloneUrl ?? `${web}/${repo.name}.git` };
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
    const { head, headRepo, base, draft = false } = record.pull!;
    return {
      ...common(record),
      ...{ url: urlOf(record, "pulls"), draft, merged_at: mergedAt(record) },
      head: { ref: head, repo: headRepo && { full_name: headRepo } },
      base: { ref: base, repo: repository(record.repo) },
    };
  }

  function comment(record: CommentRecord) {
    const said = { id: record.id, body: record.body, user: user(record.user) };
    if (record.kind === "review") return { ...said, submitted_at: time(record.createdAt) };
    const dated = { ...said, created_at: time(record.createdAt), updated_at: time(record.updatedAt) };
    if (record.kind === "comment") return { ...dated, issue_url: urlOf(record.issue) };
    const { path, line, hunk } = record.code!;
    const place = { path, line, diff_hunk: hunk, in_reply_to_id: record.replyTo };
    return { ...dated, ...place, pull_request_url: urlOf(record.issue, "pulls") };
  }

  function change(record: ChangeRecord) {
    const { id, event, label, assignee } = record;
    // As on GitHub, the actor of an assignment is the assignee.
    const people = assignee
      ? { actor: user(assignee), assignee: user(assignee), assigner: user(record.user) }
      : { actor: user(record.user) };
    const created_at = time(record.createdAt);
    return { id, event, ...people, created_at, label: label && { name: label }, issue: issue(record.issue) };
  }

  function webhook({ name, action, label, assignee, bodyBefore, ...happening }: Happening) {
    const key = { sub_issues: "sub_issue", issue_dependencies: "blocked_issue" }[name] ?? "issue";
    const said = happening.comment;
    return {
      ...{ action, repository: repository(happening.issue.repo), sender: user(happening.user) },
      ...(name.startsWith("pull_") ? { pull_request: pull(happening.issue) } : { [key]: issue(happening.issue) }),
      ...(said && { [said.kind === "review" ? "review" : "comment"]: comment(said) }),
      label: label && { name: label },
      assignee: assignee && user(assignee),
      changes: bodyBefore === undefined ? undefined : { body: { from: bodyBefore } },
    };
  }

  return { repository, issue, pull, comment, change, webhook };
}
