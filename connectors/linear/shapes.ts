import { z } from "zod";

// Each selection is followed by the shape that it gives. They are narrow, since Linear meters queries by size.

export interface Page<Node> {
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor?: string | null };
}

export const PAGE_INFO = "pageInfo { hasNextPage endCursor }";
export function pageOf<Node>(node: z.ZodType<Node>): z.ZodType<Page<Node>> {
  const pageInfo = z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullish() });
  return z.object({ nodes: z.array(node), pageInfo });
}

export function listOf<Node>(node: z.ZodType<Node>): z.ZodType<Node[]> {
  return z.object({ nodes: z.array(node) }).transform(({ nodes }) => nodes);
}

export const idSchema = z.object({ id: z.string() });

const ACTOR = "{ id name app }";
export const actorSchema = idSchema.extend({ name: z.string().nullish(), app: z.boolean().optional() });
export type Actor = z.infer<typeof actorSchema>;

export const USER = "{ id name displayName email url active guest app updatedAt }";
export const userSchema = idSchema.extend({
  name: z.string(),
  displayName: z.string(),
  email: z.string(),
  url: z.string(),
  active: z.boolean(),
  guest: z.boolean(),
  app: z.boolean(),
  updatedAt: z.string(),
});
export type User = z.infer<typeof userSchema>;

export const LABEL = "{ id name parent { name } }";
export const labelSchema = idSchema.extend({ name: z.string(), parent: z.object({ name: z.string() }).nullish() });
export type Label = z.infer<typeof labelSchema>;

export const stateSchema = z.object({ name: z.string(), type: z.string() });
export type State = z.infer<typeof stateSchema>;

const ISSUE_BASICS = `id identifier title description url priority createdAt updatedAt trashed
  state { name type } creator ${ACTOR} externalUserCreator { id name } assignee { id } delegate { id }
  labels(first: 30) { nodes ${LABEL} }`;
export const issueBasicsSchema = idSchema.extend({
  identifier: z.string(),
  title: z.string(),
  description: z.string().nullish(),
  url: z.string().optional(),
  priority: z.number(),
  createdAt: z.string(),
  updatedAt: z.string(),
  trashed: z.boolean().nullish(),
  state: stateSchema,
  creator: actorSchema.nullish(),
  externalUserCreator: actorSchema.nullish(),
  assignee: idSchema.nullish(),
  delegate: idSchema.nullish(),
});

export const ISSUE_FIELDS: string = `${ISSUE_BASICS} parent { identifier }
  inverseRelations(first: 50) { nodes { type issue { identifier state { name type } } } }`;
export const identifierSchema = z.object({ identifier: z.string() });
export const issueSchema = issueBasicsSchema.extend({
  labels: listOf(labelSchema),
  parent: identifierSchema.nullish(),
  inverseRelations: listOf(
    z.object({ type: z.string(), issue: identifierSchema.extend({ state: stateSchema }) }),
  ).optional(),
});
export type Issue = z.infer<typeof issueSchema>;

export const HISTORY_ENTRY: string = `{ createdAt updatedAt actor ${ACTOR} updatedDescription addedLabelIds removedLabelIds
  toAssigneeId fromAssigneeId toDelegate { id } fromDelegate { id } }`;
export const historyEntrySchema = z.object({
  createdAt: z.string(),
  updatedAt: z.string(),
  actor: actorSchema.nullish(),
  updatedDescription: z.boolean().nullish(),
  addedLabelIds: z.array(z.string()).nullish(),
  removedLabelIds: z.array(z.string()).nullish(),
  toAssigneeId: z.string().nullish(),
  fromAssigneeId: z.string().nullish(),
  toDelegate: idSchema.nullish(),
  fromDelegate: idSchema.nullish(),
});
export type HistoryEntry = z.infer<typeof historyEntrySchema>;

export const SESSION = "agentSession { id status appUser { id } }";
export const sessionSchema = idSchema.extend({ status: z.string(), appUser: idSchema });
export type Session = z.infer<typeof sessionSchema>;

export const COMMENT_FIELDS: string = `id body createdAt editedAt user ${ACTOR} externalUser { id name }
  botActor { id name } parent { id ${SESSION} }`;
export const commentSchema = idSchema.extend({
  body: z.string(),
  createdAt: z.string(),
  editedAt: z.string().nullish(),
  user: actorSchema.nullish(),
  externalUser: actorSchema.nullish(),
  botActor: z.object({ id: z.string().nullish(), name: z.string().nullish() }).nullish(),
  parent: idSchema.extend({ agentSession: z.object({ appUser: idSchema }).nullish() }).nullish(),
});
export type Comment = z.infer<typeof commentSchema>;

export const PROMPT: string = `{ id createdAt signal user ${ACTOR} sourceComment { id }
  content { ... on AgentActivityPromptContent { body } }
  agentSession { appUser { id } comment { id } issue { identifier } } }`;
/** What a person sent in an agent session. */
export const promptSchema = idSchema.extend({
  createdAt: z.string(),
  signal: z.string().nullish(),
  user: actorSchema.nullish(),
  sourceComment: idSchema.nullish(),
  content: z.object({ body: z.string().nullish() }),
  agentSession: z.object({ appUser: idSchema, comment: idSchema.nullish(), issue: identifierSchema.nullish() }),
});
export type Prompt = z.infer<typeof promptSchema>;
