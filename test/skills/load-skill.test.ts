import { chmodSync, readdirSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { execaSync } from "execa";
import { describe, expect, test } from "vitest";
import { MAX_SKILL_BYTES, MAX_SKILL_FILES, unpackBundle } from "../../skills/bundle.ts";
import { loadSkill } from "../../skills/load-skill.ts";
import { parseSkillSource } from "../../skills/skill-source.ts";
import { folderWith, REVIEW } from "./fixtures.ts";

describe("a skill on a path", () => {
  test("has its files, run bits and inner links, and neither .git nor .env", async () => {
    const folder = folderWith({ "s/SKILL.md": REVIEW, "s/bin/a.sh": "a", "s/.git/config": "", "s/.env": "KEY=1" });
    symlinkSync("bin/a.sh", folder.at("s/link"));
    const { ref, bundle } = await loadSkill("./s", folder);
    expect(ref).toMatchObject({ name: "review", description: "Reviews code." });
    expect(unpackBundle(bundle).map(({ path, executable, content }) => [path, executable, `${content}`])).toEqual([
      ["SKILL.md", false, REVIEW],
      ["bin/a.sh", true, "a"],
      ["link", true, "a"],
    ]);
  });

  test("gets another hash when a supporting file or a run bit changes", async () => {
    const folder = folderWith({ "s/SKILL.md": REVIEW, "s/a": "1" });
    const hashes = new Set();
    for (const change of [() => {}, () => folder.write("s/a", "2"), () => chmodSync(folder.at("s/a"), 0o755)]) {
      change();
      hashes.add((await loadSkill("s", folder)).ref.hash);
    }
    expect(hashes.size).toBe(3);
  });

  test.each([
    ["a byte order mark and CRLF", "SKILL.md", `\ufeff${REVIEW.replaceAll("\n", "\r\n")}`],
    ["UTF-16", "SKILL.md", Buffer.from(`\ufeff${REVIEW}`, "utf16le")],
    ["a lower-case file name", "skill.md", REVIEW],
  ])("is the same skill with %s", async (_how, name, content) => {
    const folder = folderWith({ "clean/SKILL.md": REVIEW, [`saved/${name}`]: content });
    expect(await loadSkill("saved", folder)).toEqual(await loadSkill("clean", folder));
  });

  test.each([
    [/s does not exist/, ({ at }) => rmSync(at("s"), { recursive: true })],
    [/has no SKILL.md/, ({ at }) => rmSync(at("s/SKILL.md"))],
    [/SKILL.md is empty/, ({ write }) => write("s/SKILL.md", "\n")],
    [/line 3 of its SKILL.md/, ({ write }) => write("s/SKILL.md", "---\nname: a\nname: b\n---\n")],
    [/needs a closing ---/, ({ write }) => write("s/SKILL.md", "---\nname: a\n")],
    [/out links to outside/, ({ at }) => symlinkSync("../secret", at("s/out"))],
    [/loop links to a folder that contains it/, ({ at }) => symlinkSync(".", at("s/loop"))],
    [/larger than 10 MiB/, ({ at }) => truncateSync(at("s/data"), MAX_SKILL_BYTES)],
    [/more than 1000 files/, ({ write }) => Array.from({ length: MAX_SKILL_FILES }, (_, n) => write(`s/${n}`, ""))],
  ])("is refused with %s", async (message, spoil) => {
    const folder = folderWith({ "s/SKILL.md": REVIEW, "s/data": "", secret: "x" });
    spoil(folder);
    await expect(loadSkill("s", folder)).rejects.toThrow(message);
  });
});

describe("a skill in git", () => {
  function repository() {
    const folder = folderWith({ "repo/skills/review/SKILL.md": REVIEW, "repo/skills/review/a.sh": "1", secret: "" });
    const identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"];
    const git = (...args) => execaSync("git", [...identity, ...args], { cwd: folder.at("repo") });
    symlinkSync(folder.baseDirectory, folder.at("repo/out"));
    git("init", "-b", "main");
    git("add", ".");
    git("commit", "-m", "Add");
    git("tag", "v1");
    return { ...folder, git, url: `file://${folder.at("repo")}` };
  }

  test("follows a branch, stays on a tag, and outlasts its remote", async () => {
    const repo = repository();
    const first = await loadSkill("repo/skills/review", repo);
    repo.write("repo/skills/review/a.sh", "2");
    repo.git("commit", "-am", "Change");
    expect(await loadSkill(`${repo.url}#main:skills/review/`, repo)).toEqual(
      await loadSkill("repo/skills/review", repo),
    );
    expect(await loadSkill(`${repo.url}#v1:skills/review`, repo)).toEqual(first);

    rmSync(repo.at("repo"), { recursive: true });
    const stale: string[] = [];
    const onStale = (reason) => stale.push(reason);
    expect(await loadSkill(`${repo.url}#v1:skills/review`, { ...repo, onStale })).toEqual(first);
    expect(stale).toEqual([expect.stringContaining("could not fetch v1")]);
    expect(readdirSync(repo.cacheDirectory).filter((name) => name.startsWith("fetch-"))).toEqual([]);
  });

  test("is refused with a wrong ref or folder", async () => {
    const repo = repository();
    for (const [ending, message] of [
      ["#nope", "could not fetch nope"],
      ["#--upload-pack=x", "is not a branch"],
      ["#main:nope", "main has no folder nope"],
      ["#main:../..", "outside the repository"],
      ["#main:out", "links to outside the repository"],
    ]) {
      await expect(loadSkill(repo.url + ending, repo)).rejects.toThrow(message);
    }
  });

  test.each([
    ["https://github.com/a/b/tree/v2/skills/c", { url: "https://github.com/a/b", ref: "v2", folder: "skills/c" }],
    [
      "https://github.com/a/b/blob/v2/my%20skill/SKILL.md?plain=1",
      { url: "https://github.com/a/b", ref: "v2", folder: "my skill" },
    ],
    ["https://github.com/a/b/tree/v2", { url: "https://github.com/a/b", ref: "v2", folder: "." }],
    ["git@example.com:a/b.git#fix/x:c", { url: "git@example.com:a/b.git", ref: "fix/x", folder: "c" }],
    ["https://example.com:8443/b.git", { url: "https://example.com:8443/b.git", ref: "HEAD", folder: "." }],
  ])("can be written %s", (source, parts) => {
    expect(parseSkillSource(source, "/")).toEqual({ kind: "git", ...parts });
  });
});

test("each built-in skill loads under its name, and a wrong name lists them", async () => {
  const folder = folderWith({});
  const names = ["issue-to-pr", "lead-squad", "split-issue"];
  for (const name of names) expect((await loadSkill(`builtin:${name}`, folder)).ref.name).toBe(name);
  await expect(loadSkill("builtin:../..", folder)).rejects.toThrow(names.join(", "));
});
