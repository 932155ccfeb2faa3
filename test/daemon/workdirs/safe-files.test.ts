import { execFileSync } from "node:child_process";
import { linkSync, lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listInside, readInside, removeInside, writeInside } from "../../../daemon/workdirs/safe-files.ts";
import { scratchFolder } from "./scratch.ts";

function folders() {
  const [root, outside] = [scratchFolder(), scratchFolder()];
  writeFileSync(join(outside, "file"), "private");
  const untouched = () => {
    expect(readdirSync(outside)).toEqual(["file"]);
    expect(readFileSync(join(outside, "file"), "utf8")).toBe("private");
  };
  return { root, outside, untouched };
}

test("a file is written with its folders and mode, and read back", () => {
  const { root } = folders();
  writeInside(root, "a/b/run.sh", "hello", { mode: 0o700 });
  expect(String(readInside(root, "a/b/run.sh"))).toBe("hello");
  expect(lstatSync(join(root, "a/b/run.sh")).mode & 0o777).toBe(0o700);
  expect(listInside(root, "a/b")).toEqual(["run.sh"]);
  expect(() => readInside(root, "a/b/run.sh", { maxBytes: 4 })).toThrow("larger than 4 bytes");
});

test.each<[string, (root: string, outside: string) => unknown]>([
  ["a link to a file", (root, outside) => symlinkSync(join(outside, "file"), join(root, "a/file"))],
  ["a dangling link", (root, outside) => symlinkSync(join(outside, "new"), join(root, "a/file"))],
  ["a FIFO", (root) => execFileSync("mkfifo", [join(root, "a/file")])],
  ["a folder", (root) => mkdirSync(join(root, "a/file/deep"), { recursive: true })],
  [
    "a link in place of the parent",
    (root, outside) => {
      removeInside(root, "a");
      symlinkSync(outside, join(root, "a"));
    },
  ],
])("%s is not read, and is replaced without being followed", (_name, plant) => {
  const { root, outside, untouched } = folders();
  mkdirSync(join(root, "a"));
  plant(root, outside);
  expect(readInside(root, "a/file")).toBeUndefined();
  writeInside(root, "a/file", "ours");
  expect(String(readInside(root, "a/file"))).toBe("ours");
  untouched();
});

test("writing over a hard link leaves the other name alone", () => {
  const { root, outside, untouched } = folders();
  linkSync(join(outside, "file"), join(root, "file"));
  writeInside(root, "file", "ours");
  untouched();
});

test("listing and removing stop at links", () => {
  const { root, outside, untouched } = folders();
  mkdirSync(join(root, "a"));
  symlinkSync(outside, join(root, "a/link"));
  expect(listInside(root, "a/link")).toEqual([]);
  removeInside(root, "a/link/file");
  removeInside(root, "a");
  expect(readdirSync(root)).toEqual([]);
  untouched();
});

test.each(["../x", "a/../../x", "/x", "."])("the path %s is refused", (path) => {
  expect(() => writeInside(folders().root, path, "")).toThrow(/leaves its folder|names no file/);
});
