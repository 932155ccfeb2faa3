import { createHash } from "node:crypto";

/** An id that is the same for the same parts, so that Linear refuses a second copy. It must look like a UUID v4. */
export function clientId(...parts: string[]): string {
  const hex = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  return hex.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}
