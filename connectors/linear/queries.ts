import { z } from "zod";
import {
  COMMENT_FIELDS,
  commentSchema,
  HISTORY_ENTRY,
  historyEntrySchema,
  ISSUE_FIELDS,
  idSchema,
  issueSchema,
  LABEL,
  labelSchema,
  listOf,
  PAGE_INFO,
  PROMPT,
  pageOf,
  promptSchema,
  SESSION,
  sessionSchema,
  stateSchema,
  USER,
  userSchema,
} from "./shapes.ts";

export const VIEWER = {
  document: `query Viewer { viewer ${USER} organization { id } }`,
  result: z.object({ viewer: userSchema, organization: idSchema }),
};

export const USERS = {
  document: `query Users($filter: UserFilter, $after: String) {
    page: users(filter: $filter, includeDisabled: true, first: 250, after: $after) { nodes ${USER} ${PAGE_INFO} } }`,
  result: z.object({ page: pageOf(userSchema) }),
};

export const TEAMS = {
  document: `query Teams($keys: [String!]!) { teams(filter: { key: { in: $keys } }, first: 50) {
    nodes { id key states(first: 50) { nodes { id name type position } } } } }`,
  result: z.object({
    teams: listOf(
      idSchema.extend({
        key: z.string(),
        states: listOf(stateSchema.extend({ id: z.string(), position: z.number() })),
      }),
    ),
  }),
};

export const LABELS = {
  document: `query Labels($filter: IssueLabelFilter) { issueLabels(filter: $filter, first: 50) { nodes ${LABEL} } }`,
  result: z.object({ issueLabels: listOf(labelSchema) }),
};

export const ISSUE = {
  document: `query Issue($id: String!) { issue(id: $id) { ${ISSUE_FIELDS} } }`,
  result: z.object({ issue: issueSchema }),
};

export const ISSUES = {
  document: `query Issues($filter: IssueFilter, $includeArchived: Boolean, $after: String) {
    page: issues(filter: $filter, includeArchived: $includeArchived, orderBy: updatedAt, first: 25, after: $after) {
      nodes { ${ISSUE_FIELDS} } ${PAGE_INFO} } }`,
  result: z.object({ page: pageOf(issueSchema) }),
};

export const COMMENTS = {
  document: `query Comments($issue: String!, $after: String) { issue(id: $issue) {
    page: comments(first: 100, after: $after) { nodes { ${COMMENT_FIELDS} } ${PAGE_INFO} } } }`,
  result: z.object({ issue: z.object({ page: pageOf(commentSchema) }) }).transform(({ issue }) => issue),
};

const changedPage = pageOf(idSchema.extend({ updatedAt: z.string() }));
const CHANGED = `{ nodes { id updatedAt } ${PAGE_INFO} }`;

/** Only ids, so that an idle poll costs little. */
export const CHANGES = {
  document: `query Changes($since: DateTimeOrDuration!, $team: TeamFilter, $sessions: Boolean!,
      $issues: String, $comments: String, $prompts: String) {
    issues(filter: { updatedAt: { gte: $since }, team: $team },
      includeArchived: true, orderBy: updatedAt, first: 100, after: $issues) ${CHANGED}
    comments(filter: { updatedAt: { gte: $since }, issue: { team: $team } },
      orderBy: updatedAt, first: 100, after: $comments) ${CHANGED}
    prompts: agentActivities(filter: { updatedAt: { gte: $since }, type: { eq: "prompt" } },
      orderBy: updatedAt, first: 50, after: $prompts) @include(if: $sessions) ${CHANGED} }`,
  result: z.object({ issues: changedPage, comments: changedPage, prompts: changedPage.optional() }),
};

export const CHANGED_ISSUES = {
  document: `query ChangedIssues($ids: [ID!]!, $count: Int!) {
    found: issues(filter: { id: { in: $ids } }, includeArchived: true, first: $count) {
      nodes { ${ISSUE_FIELDS} history(orderBy: updatedAt, first: 50) { nodes ${HISTORY_ENTRY} ${PAGE_INFO} } } } }`,
  result: z.object({ found: listOf(issueSchema.extend({ history: pageOf(historyEntrySchema) })) }),
};

export const CHANGED_COMMENTS = {
  document: `query ChangedComments($ids: [ID!]!, $count: Int!) {
    found: comments(filter: { id: { in: $ids } }, first: $count) {
      nodes { ${COMMENT_FIELDS} issue { ${ISSUE_FIELDS} comments(first: 2) { nodes { id } } } } } }`,
  result: z.object({
    found: listOf(commentSchema.extend({ issue: issueSchema.extend({ comments: listOf(idSchema) }).nullish() })),
  }),
};

export const CHANGED_PROMPTS = {
  document: `query ChangedPrompts($ids: [ID!]!, $count: Int!) {
    found: agentActivities(filter: { id: { in: $ids } }, first: $count) { nodes ${PROMPT} } }`,
  result: z.object({ found: listOf(promptSchema) }),
};

const CHAIN_ROOT = `id createdAt resolvedAt user { id } ${SESSION}`;
const chainRootSchema = idSchema.extend({
  createdAt: z.string(),
  resolvedAt: z.string().nullish(),
  user: idSchema.nullish(),
  agentSession: sessionSchema.nullish(),
});
export type ChainRoot = z.infer<typeof chainRootSchema>;

export const CHAIN_ROOTS = {
  document: `query ChainRoots($issue: String!) { issue(id: $issue) {
    id comments(filter: { parent: { null: true } }, first: 50) { nodes { ${CHAIN_ROOT} } } } }`,
  result: z.object({ issue: idSchema.extend({ comments: listOf(chainRootSchema) }) }),
};

const spawnedRootSchema = z.object({
  agentSession: sessionSchema.nullish(),
  origin: z.object({ sourceComment: idSchema.nullish() }).nullish(),
});

/** `$id` is a comment's, or that of a prompt which has no comment. */
export const CHAIN_OF = {
  document: `query ChainOf($issue: String!, $id: ID!, $sessions: Boolean!) {
    issue(id: $issue) { id roots: comments(filter: { parent: { null: true } }, first: 50) @include(if: $sessions) {
      nodes { ${SESSION} origin: agentSession { sourceComment { id } } } } }
    comments(filter: { id: { eq: $id } }, first: 1) { nodes { ${CHAIN_ROOT} parent { ${CHAIN_ROOT} } } }
    prompts: agentActivities(filter: { id: { eq: $id } }, first: 1) @include(if: $sessions) { nodes { ${SESSION} } } }`,
  result: z.object({
    issue: idSchema.extend({ roots: listOf(spawnedRootSchema).optional() }),
    comments: listOf(chainRootSchema.extend({ parent: chainRootSchema.nullish() })),
    prompts: listOf(z.object({ agentSession: sessionSchema })).optional(),
  }),
};

export const SESSION_STATUS = {
  document: "query SessionStatus($id: String!) { agentSession(id: $id) { status } }",
  result: z.object({ agentSession: z.object({ status: z.string() }) }),
};

export const POST = {
  document: `query Post($id: ID!, $sessions: Boolean!) {
    comments(filter: { id: { eq: $id } }, includeArchived: true, first: 1) { nodes { id user { id } } }
    activities: agentActivities(filter: { id: { eq: $id } }, includeArchived: true, first: 1) @include(if: $sessions) {
      nodes { agentSession { id } sourceComment { id } } } }`,
  result: z.object({
    comments: listOf(idSchema.extend({ user: idSchema.nullish() })),
    activities: listOf(z.object({ agentSession: idSchema, sourceComment: idSchema.nullish() })).optional(),
  }),
};
