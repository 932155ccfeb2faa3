import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import type { Environment } from "./environment.ts";
import { ensureHome, readHomeFile, writeHomeFile } from "./home.ts";

export const OTHERS_DATABASE =
  "The DATABASE_URL in .env is taken to be another application's, and Crewline uses its embedded database. CREWLINE_DATABASE_URL chooses a server.";

/** `DATABASE_URL`, unless the first run found it in another application's `.env`. */
export function ownDatabaseUrl({ env, home, fromDotenv }: Environment): string | undefined {
  const url = env.DATABASE_URL;
  return url && fromDotenv.includes("DATABASE_URL") && othersDatabases(home).includes(digest(url)) ? undefined : url;
}

/**
 * A `.env` that is there before any configuration, and has no setting of Crewline's, was written for something else.
 * The home remembers that, since later starts do find a configuration. Gives whether it was so.
 */
export function disownDatabaseAtFirstRun({ env, home, configPath, fromDotenv }: Environment): boolean {
  if (!env.DATABASE_URL || env.CREWLINE_DATABASE_URL || !fromDotenv.includes("DATABASE_URL")) return false;
  if (existsSync(configPath) || fromDotenv.some((name) => name.startsWith("CREWLINE_"))) return false;
  ensureHome(home);
  writeHomeFile(home, "other-databases", [...new Set([...othersDatabases(home), digest(env.DATABASE_URL)])].join("\n"));
  return true;
}

function othersDatabases(home: string): string[] {
  return readHomeFile(home, "other-databases")?.split("\n") ?? [];
}

function digest(url: string): string {
  return createHash("sha256").update(url).digest("hex");
}
