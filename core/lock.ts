import { closeSync, openSync } from "node:fs";
import { tryLock } from "fs-native-extensions";

/** Takes a lock that the kernel frees when this process dies. Gives its release, or nothing if it is held. */
export function tryLockFile(path: string): (() => void) | undefined {
  const descriptor = openSync(path, "a", 0o600);
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  return undefined;
}
