import { basename, join } from "node:path";
import type { Checkout, Environment } from "../workdirs/environments.ts";
import { savedName } from "../workdirs/injected-files.ts";
import { renameInside, statInside } from "../workdirs/safe-files.ts";

/**
 * Frees a folder of the workdir that holds what the project named before its configuration changed, as when a
 * repository moves to another owner. Gives what happened, if anything did.
 */
export function setAsideEarlier(
  environment: Environment,
  folder: string,
  isWanted: (checkout: Checkout) => boolean,
): string | undefined {
  const { record, workdir } = environment;
  const path = join(workdir, folder);
  const earlier = record.checkouts.find((checkout) => checkout.path === path && !isWanted(checkout));
  if (!earlier) return undefined;
  const isThere = statInside(workdir, folder) !== undefined;
  earlier.path = join(workdir, savedName(folder));
  if (isThere) renameInside(workdir, folder, basename(earlier.path));
  delete record.setups[path];
  environment.save();
  if (!isThere) return undefined;
  return (
    `The project no longer has ${earlier.directory ?? earlier.repo}, so ${folder} is a new checkout. ` +
    `The earlier one's files, with any work that was not pushed, are in ${earlier.path}.`
  );
}
