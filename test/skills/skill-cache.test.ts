import { existsSync, utimesSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { hashOf, packBundle } from "../../skills/bundle.ts";
import { createSkillCache } from "../../skills/skill-cache.ts";
import { folderWith, REVIEW } from "./fixtures.ts";

function skillWith(path) {
  const bundle = packBundle([
    { path: "SKILL.md", content: Buffer.from(REVIEW), executable: false },
    { path, content: Buffer.from([0, 255]), executable: true },
  ]);
  return { ref: { name: "review-2", description: "", hash: hashOf(bundle) }, download: vi.fn(async () => bundle) };
}

test("downloads once, and again only if its copy is damaged", async () => {
  const folder = folderWith({});
  const { ref, download } = skillWith("bin/run");
  const cache = createSkillCache(folder.cacheDirectory);
  const [files] = await Promise.all([cache.files(ref, download), cache.files(ref, download)]);
  expect(files).toEqual([
    { path: "SKILL.md", content: Buffer.from(REVIEW.replace("review", "review-2")), executable: false },
    { path: "bin/run", content: Buffer.from([0, 255]), executable: true },
  ]);
  await createSkillCache(folder.cacheDirectory).files(ref, download);
  expect(download).toHaveBeenCalledTimes(1);

  folder.write(`cache/${ref.hash}.json`, "[]");
  expect(await cache.files(ref, download)).toEqual(files);
  expect(download).toHaveBeenCalledTimes(2);
});

test("refuses a download that does not match, and a hash that is a path", async () => {
  const cache = createSkillCache(folderWith({}).cacheDirectory);
  const { ref, download } = skillWith("a");
  await expect(cache.files(ref, async () => "[]")).rejects.toThrow("does not match its hash");
  await expect(cache.files({ ...ref, hash: "../x" }, download)).rejects.toThrow("no valid hash");
});

test.each(["../a", "/a", "a/../../b", "a\\..\\b", ".git/config"])("refuses a bundle with the path %s", async (path) => {
  const { ref, download } = skillWith(path);
  await expect(createSkillCache(folderWith({}).cacheDirectory).files(ref, download)).rejects.toThrow("leaves the");
});

test("drops bundles that were unused for a month", async () => {
  const [old, recent] = ["0", "1"].map((digit) => `cache/${digit.repeat(64)}.json`);
  const folder = folderWith({ [old]: "", [recent]: "" });
  utimesSync(folder.at(old), 0, 0);
  const { ref, download } = skillWith("a");
  await createSkillCache(folder.cacheDirectory).files(ref, download);
  expect([old, recent].map((path) => existsSync(folder.at(path)))).toEqual([false, true]);
});
