import { z } from "zod";
import { PROVIDER_NAMES } from "../providers.ts";
import { budgetSchema, priceSchema } from "./budgets.ts";
import { mcpServerSchema } from "./mcp.ts";
import { sandboxSchema } from "./sandbox.ts";
import { envSchema, nameSchema } from "./values.ts";

const approvalRuleSchema = z
  .string()
  .transform((rule) => rule.trim().replace(/\s+/g, " "))
  .pipe(
    z
      .string()
      .regex(
        /^[\p{L}\p{N}_*./][^;&|()<>`$"'\\{}[\],]*$/u,
        'must be a tool\'s name or the plain words of a command, such as "git push"',
      ),
  );

export const agentSchema = z.strictObject({
  provider: z.enum(PROVIDER_NAMES),
  /** The program to run; on a provider with its own CLI, it replaces that executable. */
  command: z.array(z.string()).min(1).optional(),
  args: z.array(z.string()).default([]),
  model: z.string().optional(),
  thinking: z.enum(["off", "low", "medium", "high", "max"]).optional(),
  /** An emoji or an image's URL. */
  avatar: z.string().default("🤖"),
  description: z.string().default(""),
  instructions: z.string().default(""),
  env: envSchema.default({}),
  /** People, Slack groups and Discord roles who may use this agent. Unset: every trusted person. */
  allow: z.array(z.string()).optional(),
  /** Tools and commands that a person must approve each time. */
  approvals: z.array(approvalRuleSchema).default([]),
  read_only: z.boolean().default(false),
  /** Labels that a host must have to run this agent. */
  labels: z.array(z.string()).default([]),
  max_concurrent: z.int().min(1).default(6),
  daily_budget: budgetSchema.optional(),
  price: priceSchema.optional(),
  fallback: nameSchema.optional(),
  sandbox: sandboxSchema.default(true),
  skills: z.array(z.string()).default([]),
  /** Names of the workspace's servers, and servers of the agent's own. */
  mcp: z.array(z.union([nameSchema, z.record(nameSchema, mcpServerSchema)])).default([]),
  inherit_mcp: z.boolean().default(false),
});
export type AgentConfig = z.infer<typeof agentSchema>;
