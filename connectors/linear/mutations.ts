import { z } from "zod";
import type { Operation } from "./api.ts";
import { ISSUE_FIELDS, idSchema, issueSchema } from "./shapes.ts";

export const CREATE_COMMENT = plain("($input: CommentCreateInput!)", "commentCreate(input: $input)");
export const UPDATE_COMMENT = plain(
  "($id: String!, $body: String!)",
  "commentUpdate(id: $id, input: { body: $body }, skipEditedAt: true)",
);
export const REOPEN_CHAIN = plain("($id: String!)", "commentUnresolve(id: $id)");
export const CREATE_REACTION = plain("($input: ReactionCreateInput!)", "reactionCreate(input: $input)");
export const CREATE_LABEL = plain("($input: IssueLabelCreateInput!)", "issueLabelCreate(input: $input)");
export const CREATE_ISSUE = plain("($input: IssueCreateInput!)", "issueCreate(input: $input)");
export const CREATE_RELATION = plain("($input: IssueRelationCreateInput!)", "issueRelationCreate(input: $input)");

export const UPDATE_ISSUE = {
  document: `mutation ($id: String!, $input: IssueUpdateInput!) {
    issueUpdate(id: $id, input: $input) { issue { ${ISSUE_FIELDS} } } }`,
  result: z.object({ issueUpdate: z.object({ issue: issueSchema }) }),
};

export const CREATE_ACTIVITY = {
  document: `mutation ($input: AgentActivityCreateInput!) {
    agentActivityCreate(input: $input) { agentActivity { sourceComment { id } } } }`,
  result: z
    .object({ agentActivityCreate: z.object({ agentActivity: z.object({ sourceComment: idSchema.nullish() }) }) })
    .transform(({ agentActivityCreate }) => agentActivityCreate.agentActivity),
};

export const START_UPLOAD = {
  document: `mutation ($name: String!, $type: String!, $size: Int!) {
    fileUpload(filename: $name, contentType: $type, size: $size) {
      uploadFile { uploadUrl assetUrl headers { key value } } } }`,
  result: z
    .object({
      fileUpload: z.object({
        uploadFile: z.object({
          uploadUrl: z.string(),
          assetUrl: z.string(),
          headers: z.array(z.object({ key: z.string(), value: z.string() })),
        }),
      }),
    })
    .transform(({ fileUpload }) => fileUpload.uploadFile),
};

/** A mutation of which only the success matters. */
function plain(variables: string, call: string): Operation<unknown> {
  return {
    document: `mutation ${variables} { ${call} { success } }`,
    result: z.record(z.string(), z.object({ success: z.literal(true) })),
  };
}
