import { z } from "zod";

const pathsSchema = z.array(z.string().regex(/^(\/|~\/|~$)/, "must be an absolute path, or start with ~/")).default([]);

export const sandboxSchema = z.union([
  z.boolean(),
  z.strictObject({ wrapper: z.array(z.string()).min(1) }),
  z.strictObject({ read: pathsSchema, write: pathsSchema }),
]);
export type SandboxConfig = z.infer<typeof sandboxSchema>;

export function usesBubblewrap(sandbox: SandboxConfig): boolean {
  return sandbox === true || (sandbox !== false && "read" in sandbox);
}
