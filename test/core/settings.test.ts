import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { recordBotUrl } from "../../core/bot-url.ts";
import { readEnvironment } from "../../core/environment.ts";
import { PACKAGE_ROOT } from "../../core/package.ts";
import { loadSettings } from "../../core/settings.ts";

let directory: string;
beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), "crewline-settings-"));
});
afterEach(() => rmSync(directory, { recursive: true }));

function load(dotenv?: string | Buffer, env = {}) {
  if (dotenv !== undefined) writeFileSync(join(directory, ".env"), dotenv);
  return loadSettings(readEnvironment({ HOME: directory, ...env }, directory));
}

test("needs no settings, and keeps its generated tokens private and stable", () => {
  const settings = load();
  expect(settings).toMatchObject({
    home: join(directory, ".crewline"),
    configPath: join(directory, "crewline.yaml"),
    url: "http://127.0.0.1:7420",
    databaseUrl: undefined,
    databaseSchema: "crewline",
  });
  expect(settings.adminToken).toMatch(/^[0-9a-f]{64}$/);
  expect(settings.daemonToken).not.toBe(settings.adminToken);
  expect(load().adminToken).toBe(settings.adminToken);
  expect(statSync(join(settings.home, "admin-token")).mode & 0o777).toBe(0o600);
  expect(statSync(settings.home).mode & 0o777).toBe(0o700);
});

test("the environment wins over .env, which stays out of process.env", () => {
  const settings = load("CREWLINE_PORT=1\nONLY_IN_FILE=yes\nDATABASE_URL=postgres://a", {
    CREWLINE_PORT: "2",
    DATABASE_URL: "",
  });
  expect(settings).toMatchObject({ port: 2, databaseUrl: undefined, env: { ONLY_IN_FILE: "yes" } });
  expect(process.env.ONLY_IN_FILE).toBeUndefined();
});

const clean = "CREWLINE_PORT=8080\nCREWLINE_HOME=~/crew\nGITHUB_TOKEN=abc\n";
test.each(
  Object.entries({
    "a byte order mark": `\uFEFF${clean}`,
    "UTF-16": Buffer.from(`\uFEFF${clean}`, "utf16le"),
    CRLF: clean.replaceAll("\n", "\r\n"),
    "export, quotes and spaces": 'export CREWLINE_PORT = 8080\n  CREWLINE_HOME="~/crew"\nGITHUB_TOKEN=" abc " # mine',
    "lower case": clean.toLowerCase(),
  }),
)("reads .env saved with %s", (_form, dotenv) => {
  expect(load(dotenv)).toMatchObject({ port: 8080, home: join(directory, "crew"), env: { GITHUB_TOKEN: "abc" } });
});

test.each(["DATABASE_URL postgres://db", "set DATABASE_URL=postgres://db"])("refuses the line %j", (line) => {
  expect(() => load(`# Mine\n${line}`)).toThrow(".env:2: Write this line as DATABASE_URL=value.");
});

test("a folder named .env is not read", () => {
  mkdirSync(join(directory, ".env"));
  expect(load().port).toBe(7420);
});

test("names every wrong variable at once, and no value", () => {
  const wrong = () =>
    load("CREWLINE_PORT=http\nDATABASE_URL=mysql://u:hunter22@db\nCREWLINE_DATABASE_SCHEMA=Crew\nCREWLINE_HOEM=/x");
  expect(wrong).toThrow(/PORT must.*\nDATABASE_URL must.*\n.*SCHEMA must.*\n.*Did you mean CREWLINE_HOME/);
  expect(wrong).not.toThrow("hunter22");
});

test("the tokens, the database password and the platforms' credentials are secrets", () => {
  const settings = load("DATABASE_URL=postgres://u:p%40ssword@db/crew\nSLACK_BOT_TOKEN=slack-secret");
  const expected = [settings.adminToken, settings.daemonToken, "p%40ssword", "p@ssword", "slack-secret"];
  expect(settings.secrets).toEqual(expected);
});

test("follows this home's bot from port to port, unless a port or a URL is set", () => {
  const settings = load("CREWLINE_PORT=0");
  const withdrawFirst = recordBotUrl(settings.home, "http://127.0.0.1:4001");
  recordBotUrl(settings.home, "http://127.0.0.1:4002");
  withdrawFirst();
  expect(settings.url).toBe("http://127.0.0.1:4002");
  expect(load("CREWLINE_HOST=::1\nCREWLINE_PORT=5").url).toBe("http://[::1]:5");
  expect(load("", { CREWLINE_URL: "https://crew.example.com/" }).url).toBe("https://crew.example.com");
});

test("a copy of .env.example changes nothing", () => {
  const { env: _env, ...defaults } = load();
  expect(load(readFileSync(join(PACKAGE_ROOT, ".env.example")))).toMatchObject(defaults);
});
