import { z } from "zod";

// Only the fields that are used, in shapes that the REST API and webhooks share.

export const id = z.union([z.number(), z.bigint()]).transform(String);
const time = z.string().transform((text) => new Date(text).toISOString());
export const text = z
  .string()
  .nullish()
  .transform((value) => value?.replaceAll("\r\n", "\n") ?? "");

const account = z.object({ login: z.string(), type: z.string().optional() });

/** GitHub shows a deleted account as `ghost`, and sometimes sends none. */
export const userSchema = account.catch({ login: "ghost" });
export type User = z.infer<typeof account>;

export const labelSchema = z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)]);

export const repositorySchema = z.object({
  full_name: z.string().toLowerCase(),
  private: z.boolean().default(true),
  clone_url: z.string().optional(),
});
export type Repository = z.infer<typeof repositorySchema>;

const branch = z.object({ ref: z.string(), repo: z.object({ full_name: z.string().toLowerCase() }).nullish() });

/** An issue, a pull request as the issue routes show it (`pull_request`), or one in full (`head`). */
export const issueSchema = z.object({
  id: z.number(),
  number: z.number(),
  url: z.string(),
  html_url: z.string().optional(),
  title: text,
  body: text,
  user: userSchema,
  state: z.string().default("open"),
  state_reason: z.string().nullish(),
  labels: z.array(labelSchema).default([]),
  assignees: z.array(userSchema).nullish(),
  requested_reviewers: z.array(userSchema).nullish(),
  comments: z.number().optional(),
  created_at: time,
  updated_at: time,
  parent_issue_url: z.string().nullish(),
  issue_dependencies_summary: z.object({ total_blocked_by: z.number() }).nullish(),
  pull_request: z.object({ merged_at: z.string().nullish() }).nullish(),
  merged_at: z.string().nullish(),
  head: branch.optional(),
  base: branch.optional(),
});
export type Issue = z.infer<typeof issueSchema>;

const commentFields = { id, body: text, user: userSchema, created_at: time, updated_at: time };

export const commentSchema = z.object({ ...commentFields, issue_url: z.string() });
export type Comment = z.infer<typeof commentSchema>;

export const inlineCommentSchema = z.object({
  ...commentFields,
  pull_request_url: z.string(),
  pull_request_review_id: id.nullish(),
  in_reply_to_id: id.nullish(),
  path: z.string(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
  diff_hunk: text,
});
export type InlineComment = z.infer<typeof inlineCommentSchema>;

/** A review that its author has not submitted has no time. */
export const reviewSchema = z.object({ id, body: text, state: text, user: userSchema, submitted_at: time.nullish() });
export type Review = z.infer<typeof reviewSchema>;

export const issueEventSchema = z.object({
  id,
  event: z.string(),
  created_at: time,
  actor: userSchema,
  assigner: account.nullish(),
  assignee: account.nullish(),
  review_requester: account.nullish(),
  requested_reviewer: account.nullish(),
  label: labelSchema.nullish().catch(null),
  issue: issueSchema.nullish(),
});
export type IssueEvent = z.infer<typeof issueEventSchema>;

export const createdSchema = z.object({ id });

export function isPull(issue: Issue): boolean {
  return Boolean(issue.pull_request ?? issue.head);
}

/** A time as GitHub writes and takes it. */
export function toSeconds(time: string | number): string {
  return new Date(time).toISOString().replace(/\.\d+/, "");
}
