import { existsSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { refuseUnreviewedChange } from "../../../core/config/exposed.ts";
import { parseConfig } from "../../../core/config/load.ts";
import { scratchFolder } from "./scratch.ts";
import { hasBubblewrap, startHost } from "./workspace-host.ts";

async function hostIn(files: Record<string, string> = {}) {
  const [host, directory] = [await startHost(), scratchFolder({ "crewline.yaml": "agents: {}", ...files })];
  Object.assign(host.settings, { configPath: join(directory, "crewline.yaml"), envPath: join(directory, ".env") });
  return { host, directory, dotenv: host.settings.envPath };
}

function replace(path: string, text: string) {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

describe.skipIf(!hasBubblewrap)("in a local directory that holds Crewline's own files", () => {
  test.each(["its end", "a crash"])("an agent cannot create .env, and none is left after %s", async (ending) => {
    const { host, directory, dotenv } = await hostIn();
    const onUncovered = vi.fn();
    const { sh, end } = await host.begin({ project: { directory }, onUncovered });
    await sh("echo A=1 > mine");
    for (const attempt of ["cp mine .env", "mv mine .env", "rm .env", "mv mine crewline.yaml"])
      await expect(sh(attempt)).rejects.toThrow(/Read-only|busy/);
    expect(onUncovered).not.toHaveBeenCalled();
    await (ending === "a crash" ? host.reopen() : end());
    expect(existsSync(dotenv)).toBe(false);
  });

  test("what the user writes into that .env meanwhile is hidden, and kept", async () => {
    const { host, directory, dotenv } = await hostIn();
    const { sh, end } = await host.begin({ project: { directory } });
    writeFileSync(dotenv, "A=canary");
    expect(await sh("cat .env")).toBe("");
    await end();
    expect(readFileSync(dotenv, "utf8")).toBe("A=canary");
  });

  test.each([
    [".env", "worker"],
    [".env", "leader"],
    ["crewline.yaml", "worker"],
  ] as const)("replacing %s ends a %s's run", async (name, role) => {
    const { host, directory } = await hostIn({ ".env": "A=1" });
    const uncovered = new Promise<Error>((onUncovered, reject) => {
      host
        .begin({ project: { directory }, claim: { role }, onUncovered })
        .then(() => replace(join(directory, name), "new"), reject);
    });
    expect((await uncovered).message).toContain(`${name} was replaced during the run`);
  });

  test("a link in place of one of them is refused", async () => {
    const { host, directory, dotenv } = await hostIn();
    symlinkSync(join(scratchFolder({ env: "" }), "env"), dotenv);
    await expect(host.begin({ project: { directory } })).rejects.toThrow("a link that an agent could replace");
  });
});

test("a configuration that agents work beside reloads its wording, and nothing that bounds them", () => {
  const directory = scratchFolder({ "crewline.yaml": "" });
  const config = (dev = {}, shop = {}) =>
    parseConfig(
      stringify({ agents: { dev: { provider: "claude", ...dev } }, projects: { shop: { directory, ...shop } } }),
    );
  const reload = (folder: string, next: ReturnType<typeof config>) => () =>
    refuseUnreviewedChange(join(folder, "crewline.yaml"), config(), next);
  expect(reload(directory, config({ instructions: "Be brief." }))).not.toThrow();
  expect(reload(directory, config({ sandbox: false }))).toThrow("change to agents needs a restart");
  expect(reload(directory, config({}, { services: { up: "x", down: "y" } }))).toThrow("change to projects");
  expect(reload(scratchFolder({ "crewline.yaml": "" }), config({ sandbox: false }))).not.toThrow();
});
