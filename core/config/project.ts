import { z } from "zod";
import { repoIdentity } from "../repo-urls.ts";
import { envSchema, nameSchema, sourceSchema } from "./values.ts";

const repoSchema = z
  .string()
  .trim()
  .refine(repoIdentity, "must be a git URL, such as https://github.com/acme/shop, or an absolute path")
  .refine(
    (url) => !/^[\w+]+:\/\/[^/]*:[^/]*@/.test(url),
    "must not hold a password, which agents would see: use a connector's login or the host's git login",
  );

const branchPatternSchema = z
  .string()
  .includes("{thread}", "must hold {thread}, so that each thread and agent has a branch of its own")
  .refine(
    (pattern) => /^\w[\w-]*(?:[/.]\w[\w-]*)*$/.test(pattern.replace(/\{(agent|thread)\}/g, "x")),
    "must be a branch name of letters, digits, - _ . and /, with {agent} and {thread} as the only placeholders",
  );

/** A folder under the run's home, with or without `~/`. */
const cacheSchema = z
  .string()
  .transform((path) => path.replace(/^(~|\$HOME)\//, "").replace(/\/+$/, ""))
  .refine(
    (path) => path.split("/").every((name) => !["", ".", "..", "~"].includes(name)),
    "must be a folder under the run's home, such as ~/.npm",
  );

export const projectSchema = z.strictObject({
  repos: z.array(repoSchema).default([]),
  sources: z.array(sourceSchema).default([]),
  /** Where issues are created: `github:acme/shop` or `linear:ENG`. */
  tracker: sourceSchema.optional(),
  default_agent: nameSchema.optional(),
  /** Links and notes for the agent. */
  resources: z.array(z.string()).default([]),
  /** The branch that pull requests go to. Unset: the repository's default. */
  base: z.string().optional(),
  branch: branchPatternSchema.default("crewline/{agent}/{thread}"),
  draft: z.boolean().default(false),
  commit_identity: z.strictObject({ name: z.string(), email: z.string() }).optional(),
  env: envSchema.default({}),
  caches: z.array(cacheSchema).default([]),
  setup: z.string().optional(),
  services: z.strictObject({ up: z.string(), down: z.string() }).optional(),
  /** Agents work in this directory, in place. */
  directory: z.string().optional(),
  /** The name of the host that has `directory`. */
  host: z.string().optional(),
  worktree: z.boolean().default(false),
});
export type ProjectConfig = z.infer<typeof projectSchema>;
