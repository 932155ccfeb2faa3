import { join } from "node:path";
import { checkoutGit } from "../repos/checkout-git.ts";
import type { Environment } from "./environments.ts";
import type { WorkHost } from "./host.ts";
import type { Injector } from "./injector.ts";
import { injectIntoDirectory, restoreDirectory } from "./local-files.ts";
import { missingDotenv, refuseLinksToOwnFiles } from "./own-files.ts";
import { digest, namesIn } from "./records.ts";
import { sandboxFor } from "./run-sandbox.ts";
import { statInside } from "./safe-files.ts";

/** If the agent staged the brief's file, git noted its size with the block, and would call it modified for ever. */
const REFRESH_INDEX = `
cd "$0"
staged=$(git rev-parse --quiet --verify ":$1")
[ "$staged" != "$(git hash-object -- "$1")" ] || git update-index -- "$1"`;

/** Starts a run's stay in a local directory, whose lock the caller holds. */
export async function enterDirectory(
  host: WorkHost,
  directory: string,
  environment: Environment,
): Promise<{ files: Injector; leave(): Promise<void> }> {
  const journal = join(host.directory, "local", digest(directory));
  await leave(host, journal);
  const sandboxed = environment.record.sandbox !== false;
  if (sandboxed) refuseLinksToOwnFiles(host.settings, directory);
  const placeholder = sandboxed ? missingDotenv(host.settings, directory) : undefined;
  return {
    files: injectIntoDirectory(directory, journal, environment, placeholder),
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
