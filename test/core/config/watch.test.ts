import { mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { expect, test, vi } from "vitest";
import { watchConfig } from "../../../core/config/watch.ts";

const crew = (name: string) => `agents:\n  ${name}: { provider: claude }\n`;

test("follows edits, replacements and a deletion, and keeps the last good configuration", async ({
  onTestFinished,
}) => {
  const directory = await mkdtemp(join(tmpdir(), "crewline-watch-"));
  const path = join(directory, "crewline.yaml");
  await writeFile(path, crew("first"));
  const lines: string[] = [];
  const config = await watchConfig(path, pino({}, { write: (line) => lines.push(line) }));
  onTestFinished(() => config.close().then(() => rm(directory, { recursive: true })));
  const changed = vi.fn();
  config.onChange(changed);
  const agents = () => Object.keys(config.current.agents);

  await writeFile(path, crew("second"));
  await expect.poll(agents).toEqual(["second"]);

  await writeFile(path, "agents:\n  broken: { provider: cluade }\n");
  await expect.poll(() => lines.join()).toContain("crewline.yaml:2: agents.broken.provider");
  expect(agents()).toEqual(["second"]);

  await writeFile(`${path}.new`, Buffer.from(`\uFEFF${crew("third")}`, "utf16le"));
  await rename(`${path}.new`, path);
  await expect.poll(agents).toEqual(["third"]);

  await rm(path);
  await expect.poll(() => lines.join()).toContain("does not exist");
  await writeFile(path, crew("fourth"));
  await expect.poll(agents).toEqual(["fourth"]);
  expect(changed).toHaveBeenCalledTimes(3);
});
