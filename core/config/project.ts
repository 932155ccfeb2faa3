import { z } from "zod";
import { envSchema, nameSchema, sourceSchema } from "./values.ts";

export const projectSchema = z.strictObject({
  repos: z.array(z.string()).default([]),
  sources: z.array(sourceSchema).default([]),
  /** Where issues are created: `github:acme/shop` or `linear:ENG`. */
  tracker: sourceSchema.optional(),
  default_agent: nameSchema.optional(),
  /** Links and notes for the agent. */
  resources: z.array(z.string()).default([]),
  /** The branch that pull requests go to. Unset: the repository's default. */
  base: z.string().optional(),
  branch: z.string().default("crewline/{agent}/{thread}"),
  draft: z.boolean().default(false),
  commit_identity: z.strictObject({ name: z.string(), email: z.string() }).optional(),
  env: envSchema.default({}),
  caches: z.array(z.string()).default([]),
  setup: z.string().optional(),
  services: z.strictObject({ up: z.string(), down: z.string() }).optional(),
  /** Agents work in this directory, in place. */
  directory: z.string().optional(),
  /** The name of the host that has `directory`. */
  host: z.string().optional(),
  worktree: z.boolean().default(false),
});
export type ProjectConfig = z.infer<typeof projectSchema>;
