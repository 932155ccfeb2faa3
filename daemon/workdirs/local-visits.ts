import { join } from "node:path";
import { checkoutGit } from "../repos/checkout-git.ts";
import type { Environment } from "./environments.ts";
import type { WorkHost } from "./host.ts";
import type { Injector } from "./injector.ts";
import { GIT_SETTINGS, injectIntoDirectory, readVisit, restoreDirectory, type Visit } from "./local-files.ts";
import { missingDotenv, refuseLinksToOwnFiles } from "./own-files.ts";
import { digest, namesIn } from "./records.ts";
import { sandboxFor } from "./run-sandbox.ts";
import { statInside } from "./safe-files.ts";

/** Git calls a file modified when its size has changed, whatever a filter says, and then refuses to pull or rebase. */
const REFRESH_INDEX = `
cd "$0"
staged=$(git rev-parse --quiet --verify ":$1")
[ "$staged" != "$(git hash-object -- "$1")" ] || git update-index -- "$1"`;

/** Starts a run's stay in a local directory, whose lock the caller holds. */
export async function enterDirectory(
  host: WorkHost,
  directory: string,
  environment: Environment,
): Promise<{ files: Injector; injected(): Promise<void>; leave(): Promise<void> }> {
  const journal = join(host.directory, "local", digest(directory));
  await leave(host, journal);
  const sandboxed = environment.record.sandbox !== false;
  if (sandboxed) refuseLinksToOwnFiles(host.settings, directory);
  const placeholder = sandboxed ? missingDotenv(host.settings, directory) : undefined;
  return {
    files: injectIntoDirectory(directory, journal, environment, placeholder),
    injected: () => refreshIndex(host, readVisit(journal)),
    leave: () => leave(host, journal),
  };
}

/** Ends the stays that a crash cut short. */
export async function leaveAllDirectories(host: WorkHost): Promise<void> {
  for (const name of namesIn(join(host.directory, "local"))) {
    await leave(host, join(host.directory, "local", name)).catch((error) =>
      host.log.error({ err: error }, "a local directory could not be restored; the next run there tries again"),
    );
  }
}

async function leave(host: WorkHost, journal: string): Promise<void> {
  const visit = restoreDirectory(journal);
  await refreshIndex(host, visit);
  // The pair's next run may be in a checkout, where a file of one of those names is the agent's own.
  if (visit) host.environments.peek(visit.environment)?.files.places.home.put(GIT_SETTINGS, []);
}

async function refreshIndex(host: WorkHost, visit?: Visit): Promise<void> {
  const environment = visit && host.environments.peek(visit.environment);
  if (!environment || !visit.brief?.existed || !statInside(visit.directory, ".git")) return;
  const agent = { sandbox: environment.record.sandbox };
  const { launch } = sandboxFor(host, {
    environment,
    agent,
    local: { path: visit.directory, use: "in_place" },
    env: {},
  });
  await checkoutGit(launch, AbortSignal.timeout(30_000))(visit.directory, REFRESH_INDEX, [visit.brief.path]);
}
