import { z } from "zod";
import { connectorFields } from "./values.ts";

export const githubSchema = z.strictObject({ ...connectorFields });
export type GitHubConfig = z.infer<typeof githubSchema>;
