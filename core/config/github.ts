import { z } from "zod";
import { connectorFields, durationSchema } from "./values.ts";

/** `owner/name` or a repository's URL, as `owner/name` in lower case. */
const repoSchema = z
  .string()
  .trim()
  .toLowerCase()
  .transform((text) => text.replace(/^(?:https?:\/\/[^/]+\/|git@[^:]+:|github:)|(?:\.git)?\/?$/g, ""))
  .pipe(z.string().regex(/^[\w-]+\/(?!\.\.?$)[\w.-]+$/, 'must be a repository, such as "acme/shop"'));

export const githubSchema = z.strictObject({
  ...connectorFields,
  repos: z.array(repoSchema).min(1, "must list at least one repository"),
  /** The time between sweeps. Unset: 10 s, or a minute where webhooks are on. */
  poll: durationSchema.optional(),
  /** Keep writes within github.com's limits. Unset: on, except for Enterprise Server, which has none by default. */
  pace: z.boolean().optional(),
});
export type GitHubConfig = z.infer<typeof githubSchema>;
