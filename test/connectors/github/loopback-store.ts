import type { GitRemote } from "../../support/git-remote.ts";

export const MEMBER = "ada";
export const OUTSIDER = "mallory";

export interface RepoRecord {
  name: string;
  private: boolean;
  cloneUrl?: string;
  /** Its git data, which the loopback serves to holders of a token. */
  remote?: GitRemote;
}

export interface IssueRecord {
  id: number;
  repo: string;
  number: number;
  title: string;
  body: string;
  user: string;
  state: "open" | "closed";
  stateReason?: string;
  labels: string[];
  assignees: string[];
  createdAt: number;
  updatedAt: number;
  reactions: string[];
  parent?: IssueRecord;
  blockedBy: IssueRecord[];
  pull?: {
    head: string;
    headRepo: string | null;
    base: string;
    draft?: boolean;
    merged?: boolean;
    commit?: string;
    conflicts?: boolean;
  };
  reviewers?: string[];
}

/** A check run of GitHub Actions, or else a commit status. A branch's `commit` is `heads/NAME`. */
export interface CheckRecord {
  id: number;
  commit: string;
  name: string;
  result: "pending" | "success" | "failure" | "cancelled";
  log?: string;
  status?: boolean;
}

export interface CommentRecord {
  id: number;
  kind: "comment" | "inline" | "review";
  issue: IssueRecord;
  body: string;
  user: string;
  createdAt: number;
  updatedAt: number;
  reactions: string[];
  replyTo?: number;
  /** The review that an inline comment belongs to, and a review's verdict. */
  review?: number;
  state?: string;
  code?: { path: string; line: number; hunk: string };
}

export interface ChangeRecord {
  id: number;
  issue: IssueRecord;
  event: string;
  user: string;
  createdAt: number;
  label?: string;
  assignee?: string;
  reviewer?: string;
}

/** What a webhook is made from. */
export interface Happening {
  name: string;
  action: string;
  user: string;
  issue: IssueRecord;
  comment?: CommentRecord;
  label?: string;
  assignee?: string;
  reviewer?: string;
  bodyBefore?: string;
  check?: CheckRecord;
}

const COMMENT_EVENTS = {
  comment: "issue_comment",
  inline: "pull_request_review_comment",
  review: "pull_request_review",
};

export type Store = ReturnType<typeof createStore>;

/** The data of a GitHub, and what people and the API can do to it. */
export function createStore(repos: RepoRecord[], announce: (happening: Happening) => void) {
  const issues: IssueRecord[] = [];
  const comments: CommentRecord[] = [];
  const changes: ChangeRecord[] = [];
  const checks: CheckRecord[] = [];
  let lastId = 1000;
  let lastTime = 0;
  // Strictly rising, so that lists have an order within GitHub's whole seconds.
  const now = () => (lastTime = Math.max(Date.now(), lastTime + 0.01));

  function change(issue: IssueRecord, user: string, action: string, detail: Partial<Happening> = {}) {
    issue.updatedAt = now();
    const { label, assignee, reviewer } = detail;
    if (action !== "edited")
      changes.push({ id: ++lastId, issue, event: action, user, createdAt: issue.updatedAt, label, assignee, reviewer });
    announce({ name: issue.pull ? "pull_request" : "issues", action, user, issue, ...detail });
  }

  function announceComment(comment: CommentRecord, action: string, user: string, bodyBefore?: string) {
    announce({ name: COMMENT_EVENTS[comment.kind], action, user, issue: comment.issue, comment, bodyBefore });
  }

  const store = {
    repos,
    issues,
    comments,
    changes,
    checks,

    open(fields: Partial<IssueRecord> & { title: string }, agoMs = 0) {
      const { repo = repos[0]!.name, labels = [] } = fields;
      const time = now() - agoMs;
      const issue: IssueRecord = {
        ...{ id: ++lastId, repo, number: issues.filter((other) => other.repo === repo).length + 1 },
        ...{ body: "", user: MEMBER, state: "open", assignees: [], reactions: [], blockedBy: [] },
        ...{ createdAt: time, updatedAt: time, ...fields, labels: [...labels] },
      };
      issues.push(issue);
      announce({ name: issue.pull ? "pull_request" : "issues", action: "opened", user: issue.user, issue });
      for (const label of labels) change(issue, issue.user, "labeled", { label });
      return issue;
    },
    editBody(issue: IssueRecord, body: string, user = MEMBER) {
      const bodyBefore = issue.body;
      issue.body = body;
      change(issue, user, "edited", { bodyBefore });
    },
    label(issue: IssueRecord, label: string, user = MEMBER) {
      if (issue.labels.includes(label)) return;
      issue.labels.push(label);
      change(issue, user, "labeled", { label });
    },
    unlabel(issue: IssueRecord, label: string, user = MEMBER) {
      issue.labels = issue.labels.filter((other) => other !== label);
      change(issue, user, "unlabeled", { label });
    },
    assign(issue: IssueRecord, assignee: string, user = MEMBER) {
      issue.assignees.push(assignee);
      change(issue, user, "assigned", { assignee });
    },
    unassign(issue: IssueRecord, assignee: string, user = MEMBER) {
      issue.assignees = issue.assignees.filter((other) => other !== assignee);
      change(issue, user, "unassigned", { assignee });
    },
    setState(issue: IssueRecord, state: IssueRecord["state"], stateReason?: string, user = MEMBER) {
      Object.assign(issue, { state, stateReason });
      change(issue, user, state === "closed" ? "closed" : "reopened");
    },
    setParent(issue: IssueRecord, parent: IssueRecord, user = MEMBER) {
      issue.parent = parent;
      change(issue, user, "parent_issue_added", { name: "sub_issues" });
    },
    block(issue: IssueRecord, blocker: IssueRecord, user = MEMBER) {
      issue.blockedBy.push(blocker);
      change(issue, user, "blocked_by_added", { name: "issue_dependencies" });
    },

    push(issue: IssueRecord, commit: string) {
      issue.pull!.commit = commit;
      change(issue, issue.user, "synchronize");
    },
    /** Another pull request has been merged into its base. */
    conflict(issue: IssueRecord) {
      issue.pull!.conflicts = true;
      announce({ name: "push", action: "", user: MEMBER, issue });
    },
    merge(issue: IssueRecord) {
      issue.pull!.merged = true;
      store.setState(issue, "closed");
    },
    check(issue: IssueRecord, name: string, result: CheckRecord["result"], fields: Partial<CheckRecord> = {}) {
      const check = { id: ++lastId, commit: issue.pull!.commit ?? "first", name, result, ...fields };
      const earlier = checks.findIndex((other) => other.commit === check.commit && other.name === name);
      checks[earlier < 0 ? checks.length : earlier] = check;
      const action = result === "pending" ? "created" : "completed";
      announce({ name: check.status ? "status" : "check_run", action, user: MEMBER, issue, check });
    },
    requestReview(issue: IssueRecord, reviewer: string, user = MEMBER) {
      issue.reviewers = [reviewer];
      change(issue, user, "review_requested", { reviewer });
    },
    /** Gives the review, then its inline comments. */
    review(
      issue: IssueRecord,
      body: string,
      inline: Partial<CommentRecord>[] = [],
      fields: Partial<CommentRecord> = {},
    ) {
      const review = store.say(issue, body, { kind: "review", ...fields });
      const under = { kind: "inline", review: review.id, user: review.user } as const;
      return [review, ...inline.map((comment) => store.say(issue, "", { ...comment, ...under }))];
    },

    say(issue: IssueRecord, body: string, fields: Partial<CommentRecord> = {}, agoMs = 0) {
      const time = now() - agoMs;
      const comment: CommentRecord = {
        ...{ id: ++lastId, kind: "comment", issue, body: body.trimEnd(), user: MEMBER, reactions: [] },
        ...{ createdAt: time, updatedAt: time, ...fields },
      };
      comments.push(comment);
      issue.updatedAt = Math.max(issue.updatedAt, time);
      announceComment(comment, comment.kind === "review" ? "submitted" : "created", comment.user);
      return comment;
    },
    edit(comment: CommentRecord, body: string, user = comment.user) {
      const before = comment.body;
      comment.body = body;
      comment.updatedAt = comment.issue.updatedAt = now();
      announceComment(comment, "edited", user, before);
    },
    remove(comment: CommentRecord) {
      comments.splice(comments.indexOf(comment), 1);
      announceComment(comment, "deleted", comment.user);
    },
  };
  return store;
}
