import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import type { TestProject } from "vitest/node";
import { PACKAGE_ROOT } from "../../core/package.ts";
import { openDatabase } from "../../queue/database.ts";
import { findPostgresPrograms, startPostgresServer } from "./postgres-server.ts";

declare module "vitest" {
  interface ProvidedContext {
    embeddedTemplate: string;
    postgresUrl: string | undefined;
  }
}

export default async function setUp(project: TestProject) {
  const [server, template] = await Promise.all([findPostgresPrograms() && startPostgresServer(), embeddedTemplate()]);
  project.provide("embeddedTemplate", template);
  project.provide("postgresUrl", server ? server.url : undefined);
  return async () => server && (await server.stop());
}

/** A migrated, empty embedded database, made once for each version of the migrations. */
async function embeddedTemplate() {
  const hash = createHash("sha256");
  const migrations = join(PACKAGE_ROOT, "migrations");
  for (const name of readdirSync(migrations)) hash.update(readFileSync(join(migrations, name)));
  const cache = join(PACKAGE_ROOT, "node_modules", ".cache", "crewline");
  const template = join(cache, hash.digest("hex").slice(0, 16));
  if (existsSync(template)) return template;
  mkdirSync(cache, { recursive: true });
  const home = mkdtempSync(`${template}-`);
  await (await openDatabase({ home, databaseSchema: "crewline" }, pino({ level: "silent" }))).close();
  if (!existsSync(template)) renameSync(join(home, "database"), template);
  rmSync(home, { recursive: true });
  return template;
}
