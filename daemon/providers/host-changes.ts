import { statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ProviderSpec } from "./provider.ts";

const checks = new WeakMap<ProviderSpec, (() => boolean)[]>();

/** Reads from one of the user's files, and remembers that the process of `spec` depends on the result. */
export function dependOn<Value>(spec: ProviderSpec, path: string, read: () => Value): Value {
  const file = join(spec.hostHome, path);
  const stamp = stampOf(file);
  const value = read();
  const hasChanged = (): boolean => stampOf(file) !== stamp && !isDeepStrictEqual(read(), value);
  checks.set(spec, [...(checks.get(spec) ?? []), hasChanged]);
  return value;
}

/** Whether a process started now would get other settings or another login from the user's home. */
export function hostHasChanged(spec: ProviderSpec): boolean {
  try {
    return checks.get(spec)?.some((hasChanged) => hasChanged()) ?? false;
  } catch {
    // A new process reports what is wrong with the file.
    return true;
  }
}

function stampOf(file: string): string | undefined {
  try {
    const { ino, size, ctimeNs } = statSync(file, { bigint: true });
    return `${ino} ${size} ${ctimeNs}`;
  } catch {
    return undefined;
  }
}
