import { z } from "zod";
import {
  actorSchema,
  commentSchema,
  type HistoryEntry,
  identifierSchema,
  idSchema,
  issueBasicsSchema,
  promptSchema,
} from "./shapes.ts";

const optionalId = z.string().nullish();

export const commentPayloadSchema = z.object({
  action: z.string(),
  data: commentSchema.omit({ botActor: true, parent: true }).extend({
    userId: optionalId,
    parentId: optionalId,
    issue: identifierSchema.nullish(),
  }),
});

export const issuePayloadSchema = z.object({
  action: z.string(),
  actor: actorSchema.extend({ type: z.string().default("user") }).nullish(),
  data: issueBasicsSchema.extend({
    labels: z.array(idSchema.extend({ name: z.string(), parentId: optionalId })).default([]),
    creatorId: optionalId,
    assigneeId: optionalId,
    delegateId: optionalId,
    parentId: optionalId,
  }),
  /** The earlier values of the fields that changed. */
  updatedFrom: z
    .object({
      labelIds: z.array(z.string()).optional(),
      assigneeId: optionalId,
      delegateId: optionalId,
      description: z.string().nullish(),
    })
    .nullish(),
});
export type IssuePayload = z.infer<typeof issuePayloadSchema>;

export const sessionPayloadSchema = z.object({
  action: z.string(),
  agentSession: z.object({
    id: z.string(),
    appUserId: z.string(),
    sourceCommentId: optionalId,
    comment: idSchema.extend({ userId: optionalId }).nullish(),
    issue: identifierSchema.extend({ id: z.string() }).nullish(),
  }),
  agentActivity: promptSchema
    .omit({ agentSession: true, sourceComment: true })
    .extend({ userId: optionalId, sourceCommentId: optionalId })
    .nullish(),
});

/** A payload's account may come as an object, an id, or both. */
export function withId(id: string | null | undefined): { id: string } | undefined {
  return id ? { id } : undefined;
}

/** The change that a webhook reports, as an entry of the issue's history. */
export function historyEntryOf({ action, actor, data, updatedFrom }: IssuePayload): HistoryEntry {
  const before = action === "create" ? { labelIds: [], assigneeId: null, delegateId: null } : (updatedFrom ?? {});
  const labelIds = data.labels.map(({ id }) => id);
  const earlierLabelIds: string[] = before.labelIds ?? labelIds;
  return {
    createdAt: data.updatedAt,
    updatedAt: data.updatedAt,
    actor: actor && { ...actor, app: actor.type === "user" ? undefined : true },
    updatedDescription: updatedFrom?.description !== undefined,
    addedLabelIds: labelIds.filter((id) => !earlierLabelIds.includes(id)),
    removedLabelIds: earlierLabelIds.filter((id) => !labelIds.includes(id)),
    ...(before.assigneeId !== undefined && { fromAssigneeId: before.assigneeId, toAssigneeId: data.assigneeId }),
    ...(before.delegateId !== undefined && {
      fromDelegate: withId(before.delegateId),
      toDelegate: withId(data.delegateId),
    }),
  };
}
