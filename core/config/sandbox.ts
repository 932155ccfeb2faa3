import { z } from "zod";

export const sandboxSchema = z.union([
  z.boolean(),
  z.strictObject({ wrapper: z.array(z.string()).min(1) }),
  z.strictObject({ read: z.array(z.string()).default([]), write: z.array(z.string()).default([]) }),
]);
export type SandboxConfig = z.infer<typeof sandboxSchema>;
