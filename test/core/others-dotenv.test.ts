import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { findBotUrl, recordBotUrl, recordPublicUrl } from "../../core/bot-url.ts";
import { disownDatabaseAtFirstRun } from "../../core/database-url.ts";
import { readEnvironment } from "../../core/environment.ts";
import { loadSettings } from "../../core/settings.ts";
import { openDriver } from "../../queue/database.ts";
import { log } from "../bot/driven-host.ts";
import { scratchFolder } from "../daemon/workdirs/scratch.ts";
import { createServerDatabase, hasPostgres } from "../support/postgres.ts";

/** Only compared. Nothing here connects to it. */
const ELSEWHERE = "https://elsewhere.invalid";

function directoryWith(dotenv: string, env = {}, files = {}) {
  const HOME = scratchFolder({ ".crewline/admin-token": "my-admin-token" });
  const directory = scratchFolder({ ".env": dotenv, ...files });
  return { directory, HOME, environment: readEnvironment({ HOME, ...env }, directory) };
}

describe("the address in a .env", () => {
  test.each([{}, { CREWLINE_ADMIN_TOKEN: "exported-token", CREWLINE_DAEMON_TOKEN: "exported-token" }])(
    "gets neither the home's token nor an exported one (%j)",
    (env) => {
      const { environment } = directoryWith(`crewline_url=${ELSEWHERE}\nCREWLINE_ADMIN_TOKEN=`, env);
      expect(() => findBotUrl(environment, "admin-token")).toThrow("move CREWLINE_ADMIN_TOKEN into that file");
      expect(() => loadSettings(environment).url).toThrow("move CREWLINE_DAEMON_TOKEN into that file");
    },
  );

  test("gets the token beside it, unless an exported one would win", () => {
    const dotenv = `CREWLINE_URL=${ELSEWHERE}\nCREWLINE_ADMIN_TOKEN=its-own-token`;
    expect(findBotUrl(directoryWith(dotenv).environment, "admin-token")).toBe(ELSEWHERE);
    expect(() => findBotUrl(directoryWith(dotenv).environment, "daemon-token")).toThrow("not sent");
    const exported = directoryWith(dotenv, { CREWLINE_ADMIN_TOKEN: "exported-token" });
    expect(() => findBotUrl(exported.environment, "admin-token")).toThrow("not sent");
  });

  test("gets the home's token once that home's bot has started with it", () => {
    const { environment } = directoryWith(`CREWLINE_URL=${ELSEWHERE}/`);
    recordPublicUrl(environment);
    expect(findBotUrl(environment, "admin-token")).toBe(ELSEWHERE);
  });

  test("as a host name leads only to this home's bot", () => {
    const { environment } = directoryWith("CREWLINE_HOST=elsewhere.invalid\nCREWLINE_PORT=80");
    expect(findBotUrl(environment, "admin-token")).toBe("http://127.0.0.1");
    recordBotUrl(environment.home, "http://192.0.2.1:81");
    expect(findBotUrl(environment, "admin-token")).toBe("http://192.0.2.1:81");
  });

  test("as a home of its own gets no token through a link", () => {
    const files = { "home/bot-url": ELSEWHERE, "home/public-url": ELSEWHERE };
    const { environment, HOME } = directoryWith("CREWLINE_HOME=./home", {}, files);
    symlinkSync(join(HOME, ".crewline/admin-token"), join(environment.home, "admin-token"));
    expect(findBotUrl(environment, "admin-token")).toBe("http://127.0.0.1:7420");
    const named = { ...environment, env: { CREWLINE_URL: ELSEWHERE }, fromDotenv: ["CREWLINE_HOME", "CREWLINE_URL"] };
    expect(() => findBotUrl(named, "admin-token")).toThrow("not sent");
  });
});

describe("the DATABASE_URL in a .env", () => {
  test.each(["postgres://app@db/shop", "file:./dev.db"])("from before the first run is never used (%s)", (url) => {
    const { environment, directory, HOME } = directoryWith(`DATABASE_URL=${url}`);
    expect(disownDatabaseAtFirstRun(environment)).toBe(true);
    writeFileSync(environment.configPath, "");
    expect(loadSettings(environment).databaseUrl).toBeUndefined();
    writeFileSync(environment.envPath, "DATABASE_URL=postgres://crewline@db/crew");
    expect(loadSettings(readEnvironment({ HOME }, directory)).databaseUrl).toBe("postgres://crewline@db/crew");
  });

  test.each([
    ["beside a configuration", "DATABASE_URL=postgres://a", {}, { "crewline.yaml": "" }, "postgres://a"],
    ["beside Crewline's settings", "DATABASE_URL=postgres://a\nCREWLINE_PORT=1", {}, {}, "postgres://a"],
    ["and also exported", "DATABASE_URL=postgres://a", { DATABASE_URL: "postgres://a" }, {}, "postgres://a"],
    ["under Crewline's own URL", "DATABASE_URL=mysql://a\nCREWLINE_DATABASE_URL=postgres://b", {}, {}, "postgres://b"],
    ["under `embedded`", "DATABASE_URL=postgres://a\nCREWLINE_DATABASE_URL=Embedded", {}, {}, undefined],
  ])("%s gives the database that is meant", (_case, dotenv, env, files, expected) => {
    const { environment } = directoryWith(dotenv, env, files);
    expect(disownDatabaseAtFirstRun(environment)).toBe(false);
    expect(loadSettings(environment).databaseUrl).toBe(expected);
  });

  test.skipIf(!hasPostgres)("is refused if only another application has tables there", async () => {
    const url = await createServerDatabase();
    const open = async (more = "") =>
      (await openDriver(loadSettings(directoryWith(`DATABASE_URL=${url}\n${more}`).environment), log)).close();
    const application = new pg.Client(url);
    await application.connect();
    await open();
    await application.query("create table orders ()");
    await expect(open()).rejects.toThrow("has the table public.orders, and none of Crewline's");
    await open("CREWLINE_DATABASE_SCHEMA=crewline");
    await application.query("create schema crewline");
    await open();
    await application.end();
  });
});
