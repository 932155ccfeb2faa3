import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratchFolder } from "./scratch.ts";
import { startHost } from "./workspace-host.ts";

const FOLDER = { under: "cwd", path: ".claude/skills" } as const;
const skill = (name: string, hash: string, paths = ["SKILL.md"]) => ({
  name,
  hash,
  load: vi.fn(async (installed: string) =>
    paths.map((path) => ({ path, content: `${installed} ${hash}`, executable: path.endsWith(".sh") })),
  ),
});
const tree = (folder: string) => readdirSync(folder, { recursive: true }).sort();

test("an environment is found again by its id, and any other id gives a new one", async () => {
  const { workdirs } = await startHost();
  const first = workdirs.acquire();
  first.release();
  expect(workdirs.acquire(first.id).workdir).toBe(first.workdir);
  for (const id of ["0123456789abcdef", "..", `${first.id}/../${first.id}`]) {
    expect([id, first.id]).not.toContain(workdirs.acquire(id).id);
  }
});

test("discarding deletes a spare, and never an environment that a run used", async () => {
  const host = await startHost();
  const spare = host.workdirs.acquire();
  const { environment } = await host.begin();
  spare.discard();
  environment.discard();
  expect([existsSync(spare.root), existsSync(environment.root)]).toEqual([false, true]);
});

test("what is no longer injected is gone on the next run, also after a restart", async () => {
  const host = await startHost();
  const first = await host.begin();
  first.work.files.brief("CLAUDE.md", "one");
  first.work.files.put("context", [{ path: ".crewline/project/resources.json", content: "[]" }]);
  await first.work.files.skills(FOLDER, [skill("a", "1", ["SKILL.md", "old.md"]), skill("b", "1")]);
  await first.end();
  await host.reopen();

  const { work, environment } = await host.begin({ environment: first.id });
  work.files.brief("AGENTS.md", "two");
  work.files.put("context", []);
  await work.files.skills({ under: "home", path: "skills" }, [skill("a", "2", ["SKILL.md", "run.sh"])]);
  expect(tree(work.cwd)).toEqual(["AGENTS.md"]);
  expect(tree(environment.home)).toEqual(["skills", "skills/a", "skills/a/SKILL.md", "skills/a/run.sh"]);
  expect(statSync(join(environment.home, "skills/a/run.sh")).mode & 0o111).toBe(0o111);
});

test("unchanged files are not written again, and tampered ones are", async () => {
  const { work, sh } = await (await startHost()).begin();
  const review = skill("review", "1");
  const inject = async () => {
    work.files.brief("CLAUDE.md", "brief");
    await work.files.skills(FOLDER, [review]);
    return statSync(join(work.cwd, "CLAUDE.md"), { bigint: true }).ctimeNs;
  };
  expect(await inject()).toBe(await inject());
  expect(review.load).toHaveBeenCalledTimes(1);
  await sh("printf BRIEF > CLAUDE.md; rm .claude/skills/review/SKILL.md; mkfifo .claude/skills/review/SKILL.md");
  await inject();
  expect(await sh("cat CLAUDE.md .claude/skills/review/SKILL.md")).toBe("briefreview 1");
});

test("an agent's own files are kept, and its links are not followed", async () => {
  const outside = scratchFolder();
  const { work, sh } = await (await startHost()).begin();
  await sh(`echo mine > CLAUDE.md; ln -s ${outside} .agent_context; mkdir -p .claude/skills/review`);
  work.files.brief("CLAUDE.md", "brief");
  work.files.put("context", [{ path: ".agent_context/issue_context.md", content: "context" }]);
  for (const _run of [1, 2])
    expect(await work.files.skills(FOLDER, [skill("review", "1")])).toEqual(["review-crewline"]);
  expect(await sh("cat CLAUDE.md.saved-* CLAUDE.md .agent_context/*")).toBe("mine\nbriefcontext");
  expect(tree(join(work.cwd, FOLDER.path))).toEqual(["review", "review-crewline", "review-crewline/SKILL.md"]);
  expect(readFileSync(join(work.cwd, FOLDER.path, "review-crewline/SKILL.md"), "utf8")).toBe("review-crewline 1");
  expect(tree(outside)).toEqual([]);
});
