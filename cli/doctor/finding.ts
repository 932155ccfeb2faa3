import { messageOf } from "../../core/errors.ts";

/** `failed` keeps work from being done; a `warning` limits it, or could not be settled. Both say how to fix it. */
export interface Finding {
  status: "ok" | "warning" | "failed" | "skipped";
  message: string;
}

export const ok = (message: string): Finding => ({ status: "ok", message });
export const warning = (message: string): Finding => ({ status: "warning", message });
export const failed = (message: string): Finding => ({ status: "failed", message });
export const skipped = (message: string): Finding => ({ status: "skipped", message });

/** A check that throws has failed, and the others go on. */
export async function attempt(check: () => Finding[] | Promise<Finding[]>, subject?: string): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    return [failed(`${subject ? `${subject}: ` : ""}${messageOf(error)}`)];
  }
}
