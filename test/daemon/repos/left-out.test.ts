import { expect, test } from "vitest";
import { startHostWithRemote } from "../workdirs/workspace-host.ts";

const pointer = (digit: string) =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${digit.repeat(64)}\nsize 5\n`;

test("an agent is told of submodules and LFS files, and cannot push a pointer without its content", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const plain = await host.begin({ project, name: "plain" });
  expect((await plain.work.checkout({ url: "shop" })).note).toBeUndefined();
  await remote.commit("main", {
    ".gitmodules": '[submodule "lib"]\n\tpath = lib\n\turl = ../lib.git\n',
    ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
    "old.bin": pointer("a"),
  });
  expect((await plain.work.checkout({ url: "shop" })).note).toMatch(/submodules are empty.*only pointers/);

  const { work, path, sh } = await host.begin({ project });
  expect(JSON.stringify(work)).toMatch(/submodules are empty.*only pointers/);
  expect(await sh("git config lfs.fetchexclude; head -1 old.bin")).toBe(
    "*\nversion https://git-lfs.github.com/spec/v1",
  );

  await sh("mkdir -p .git/lfs/objects; git mv old.bin moved.bin; git commit -qm Move");
  const { branch, commit } = await work.push({ cwd: path });
  await sh(`printf '${pointer("b")}' > new.bin; git add new.bin; git commit -qm Add`);
  await expect(work.push({ cwd: path })).rejects.toThrow(/Git LFS.*: new\.bin\./);
  expect(await remote.git("rev-parse", branch)).toBe(commit);
});
