import { z } from "zod";
import type { ClaimedComment } from "./claim.ts";

/** Nobody could review more in a thread, and a part must not be approved for the whole. */
export const LONGEST_APPROVAL_INPUT = 50_000;

/** `reason` says which entry of the agent's `approvals` applies. A shell's `input` is its command. */
export const approvalRequestSchema = z.object({
  id: z.uuid(),
  tool: z.string(),
  input: z.string(),
  reason: z.string(),
});
export type ApprovalRequest = z.infer<typeof approvalRequestSchema>;

/** A comment that an active run should add to its turn. */
export interface Steer {
  wake: number;
  comment: ClaimedComment;
}

/** What has come for an active run since its claim. */
export interface RunNews {
  /** Oldest first, with those already given: a run that starts its session afresh must give them again. */
  steers: Steer[];
  answers: { id: string; approved: boolean }[];
}
