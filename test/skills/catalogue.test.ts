import { chmodSync, rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { unpackBundle } from "../../skills/bundle.ts";
import { createSkillCatalogue } from "../../skills/catalogue.ts";
import { folderWith, REVIEW } from "./fixtures.ts";

async function start(files, sources) {
  const folder = folderWith(files);
  const log: any = { warn: vi.fn(), info: vi.fn() };
  const catalogue = createSkillCatalogue({ cacheDirectory: folder.cacheDirectory, log });
  onTestFinished(() => catalogue.close());
  await catalogue.load(sources, folder.baseDirectory);
  return { ...folder, log, catalogue, refs: () => catalogue.refs(sources, folder.baseDirectory) };
}

test("follows edits, new files and run bits, and still serves the version that a claim named", async () => {
  const { catalogue, refs, write, at } = await start({ "skills/a/SKILL.md": REVIEW }, ["./skills/a"]);
  const files = async (hash = refs()[0].hash) => unpackBundle((await catalogue.bundle(hash))!);
  const first = refs()[0].hash;
  write("skills/a/SKILL.md", REVIEW.replace("Reviews", "Checks"));
  await expect.poll(() => refs()[0].description).toBe("Checks code.");
  write("skills/a/new/run", "x");
  await expect.poll(files).toMatchObject([{}, { path: "new/run", executable: false }]);
  chmodSync(at("skills/a/new/run"), 0o755);
  await expect.poll(files).toMatchObject([{}, { executable: true }]);
  expect((await files(first))[0].content.toString()).toBe(REVIEW);
});

test.each(["after a pause", "at once"])("follows a skill whose folders are removed and made again %s", async (when) => {
  const { refs, write, at, log } = await start({ "skills/a/SKILL.md": REVIEW }, ["./skills/a"]);
  rmSync(at("skills"), { recursive: true });
  if (when === "after a pause") await expect.poll(() => log.warn.mock.calls.length).toBeGreaterThan(0);
  expect(refs()[0].name).toBe("review");
  for (const name of ["second", "third"]) {
    write("skills/a/SKILL.md", REVIEW.replace("review", name));
    await expect.poll(() => refs()[0].name).toBe(name);
  }
  write("skills/a/SKILL.md", REVIEW);
  await expect.poll(() => refs()[0].name).toBe("review");
});

test("lists a repeated skill once, and tells two of one name apart", async () => {
  const { refs } = await start({ "a/SKILL.md": REVIEW, "b/SKILL.md": `${REVIEW}More.` }, ["a", "./a/", "b"]);
  expect(refs().map(({ name }) => name)).toEqual(["review", expect.stringMatching(/^review-[0-9a-f]{8}$/)]);
});

test("names every skill that cannot be loaded", async () => {
  await expect(start({}, ["./x", "./y"])).rejects.toThrow(/skill \.\/x.*\n.*skill \.\/y/);
});

test("a claim learns why a skill is missing, and gets it once it is there", async () => {
  const { catalogue, baseDirectory, write } = await start({}, []);
  const refs = () => catalogue.refs(["./late"], baseDirectory);
  await expect(catalogue.load(["./late"], baseDirectory)).rejects.toThrow();
  expect(refs).toThrow("late does not exist");
  write("late/SKILL.md", REVIEW);
  await expect.poll(refs).toMatchObject([{ name: "review" }]);
});
