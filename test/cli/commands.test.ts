import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { startGitRemote } from "../support/git-remote.ts";
import { startWorkspace, type Workspace } from "../support/workspace.ts";

const script = (code: string, more = {}) => ({
  provider: "command",
  command: ["sh", "-c", code],
  sandbox: false,
  ...more,
});

let workspace: Workspace;
let remote: Awaited<ReturnType<typeof startGitRemote>>;

beforeAll(async () => {
  remote = await startGitRemote();
  workspace = await startWorkspace({
    config: {
      agents: {
        hello: script("echo Hello."),
        loud: script(String.raw`printf 'a\033]0;title\007\033[2Jb\r\302\233'`),
        broken: script("echo Out of cheese. >&2; exit 3"),
        rescued: script("exit 3", { fallback: "hello" }),
        slow: script("echo Started.; sleep 600"),
        remote: script("true", { labels: ["gpu"] }),
        guarded: script("true", { allow: ["slack:U1"] }),
        absent: { provider: "claude", sandbox: false },
        inside:
          script(`crewline whoami; crewline thread show; echo data > out.txt; crewline comment Interim.; crewline comment --attach out.txt Data. 2>&1
          node -e 'fs.symlinkSync(process.execPath, "link")'; crewline comment --attach link No. 2>&1; echo "exit $?"`),
        pusher: script(`cd "$(crewline repo checkout ${remote.path})" && crewline repo setup && echo x > x.txt &&
          git add x.txt && git commit -qm "Add x" && crewline repo push && crewline pr open --title X 2>&1; true`),
        quiet: script("crewline squad activity no_action Nothing to do."),
      },
      squads: { team: { leader: "quiet", members: ["hello"] } },
      projects: { shop: { repos: [remote.path], sources: ["local"], setup: "echo Installed." } },
    },
  });
  return () => remote.stop();
});

const cli = (line: string, ...more: string[]) => workspace.cli([...line.split(" "), ...more]);
const newestRun = async (thread: string) => (await workspace.runs(thread))[0]!;

describe.concurrent("commands", () => {
  test("send prints a command's answer without --wait, and waits for an issue that it asked for", async ({
    expect,
  }) => {
    const [status, asked] = await Promise.all([
      cli("send --thread asking status"),
      cli("send --wait --thread filing", "new: the cart is slow, @hello"),
    ]);
    expect(status).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Nothing is running") });
    expect(asked).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Created `local:issue-") });
  });

  test("send --wait prints the reply; thread show, why, runs, logs and rerun tell of it", async ({ expect }) => {
    const input = Buffer.from("\uFEFFhello: grüß dich\r\nagain\r\n", "utf16le");
    const sent = await workspace.cli(["send", "--wait", "--thread", "greeting", "-"], { input });
    expect(sent).toMatchObject({ exitCode: 0, stdout: "hello\n  Hello." });
    const id = (await newestRun("greeting")).id.slice(0, 8);
    const [shown, json, why, runs, logs] = await Promise.all([
      cli("thread show greeting"),
      cli("thread show greeting --json"),
      cli("why greeting"),
      cli("runs --thread greeting"),
      cli(`logs ${id}`),
    ]);

    expect(shown.stdout).toMatch(/^local:greeting.*\n {2}hello: grüß dich\n {2}again\n\nhello /s);
    expect(JSON.parse(json.stdout)).toEqual(await workspace.thread("greeting"));
    expect(why.stdout).toContain(`hello: queued as run ${id}`);
    expect(runs.stdout).toMatch(new RegExp(`^RUN +AGENT.*\n${id} +hello +local:greeting +completed`));
    expect(logs).toMatchObject({ stdout: "Hello.", stderr: expect.stringContaining("completed") });
    expect((await cli(`rerun ${id}`)).stdout).toContain("hello: queued");
    await expect
      .poll(async () => (await workspace.runs("greeting")).map(({ state }) => state))
      .toEqual(["completed", "completed"]);
  });

  test("send --wait fails when the run fails or the agent is blocked", async () => {
    const failed = await cli("send -w -t failing broken: go");
    expect(failed).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("Out of cheese.") });
    const blocked = await cli("send -w -t blocked --json guarded: go");
    expect(blocked.exitCode).toBe(1);
    expect(JSON.parse(blocked.stdout).targets).toMatchObject([{ agent: "guarded", outcome: "blocked" }]);
  });

  test("send --wait succeeds when a fallback finishes the work", async () => {
    const rescued = await cli("send -w -t rescue rescued: go");
    expect(rescued).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/takes over.*Hello\./s) });
    expect(rescued.stderr).not.toContain("free slot");
  });

  test("send --wait says why a run waits, which is kept while its agent CLI is missing, and fails on cancel", async () => {
    const waiting = cli("send -w -t waiting absent: go");
    await new Promise((resolve) => waiting.stderr.once("data", resolve));
    const run = await newestRun("waiting");
    expect(run.state).toBe("queued");
    expect((await cli(`cancel ${run.id.slice(0, 6)}`)).stdout).toContain("cancelled");
    expect(await waiting).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/absent \(run \w{8}\): .*claude/),
    });
  });

  test("logs --follow prints as the run goes, and ends with it", async () => {
    const { targets } = await workspace.send("following", "slow: go");
    const following = cli(`logs -f ${targets[0].run}`);
    await new Promise((resolve) => following.stdout.once("data", resolve));
    await workspace.api("POST", `/api/runs/${targets[0].run}/cancel`);
    expect(await following).toMatchObject({ exitCode: 1, stdout: "Started." });
  });

  test("chat answers each piped line, and terminal escapes in a reply are dropped", async () => {
    const chat = await workspace.cli(["chat", "-t", "piped"], { input: "hello: hi\n\nloud: hi\n" });
    expect(chat).toMatchObject({ exitCode: 0, stdout: "hello\n  Hello.\nloud\n  ab" });
  });

  test("issues are created, listed, assigned and updated", async () => {
    const { stdout: ref } = await cli("issue create --label bug,cart -p High --title", "Fix the 購物車");
    expect((await cli(`assign ${ref} remote`)).stdout).toContain("remote: queued");
    expect((await cli(`assign ${ref} remote`)).stdout).toContain("The assignee is unchanged");
    expect((await cli(`issue update ${ref} --state In-Review`)).stdout).toContain("in_review");
    expect((await cli("issue list --label cart")).stdout).toMatch(
      /in_review +high +remote +Fix the 購物車 \[bug, cart\]$/,
    );
    await cli(`assign ${ref} --remove`);
    expect(await workspace.thread(ref)).toMatchObject({ assignee: null, state: "in_review" });
  });

  test("an agent reads its thread, comments, and can send only its own files", async () => {
    const { stdout } = await cli("send -w -t inside inside: the password is swordfish");
    expect(stdout).toMatch(/^inside\n {2}Interim\./);
    // The file got as far as the bot, which has nowhere to put it in a local thread.
    expect(stdout).toContain("Files cannot be attached in local:inside");
    expect(stdout).toMatch(/thread: local:inside.*swordfish.*Cannot attach link: a run can attach only.*exit 4/s);
  });

  test("an agent checks out, sets up and pushes a repository", async () => {
    const { stdout } = await cli("send -w -t pushing pusher: go");
    const [, branch] = /Installed\..*Pushed \w{8} to (\S+)/s.exec(stdout) ?? [];
    expect(String(await remote.git("log", "-1", "--format=%s", branch!))).toContain("Add x");
    expect(stdout).toMatch(/error: .*pull request/i);
  });

  test("a leader records that it did nothing, and no reply follows", async () => {
    expect(await cli("send -w -t leading team: go")).toMatchObject({ exitCode: 0, stdout: "" });
    expect((await newestRun("leading")).activity).toEqual({ outcome: "no_action", reason: "Nothing to do." });
  });

  test("hosts are listed, and their tokens made and revoked", async () => {
    expect((await cli("hosts")).stdout).toMatch(/^HOST +STATE.*\n\S+ +online +\d+\/20/);
    expect((await cli("hosts add build-1")).stdout).toMatch(/^\S{32,}$/);
    expect(await cli("hosts revoke build-1")).toMatchObject({ exitCode: 0, stdout: "Revoked the token of build-1." });
  });

  test("check passes a good file, and gives the problems of settings and skills together", async () => {
    expect(JSON.parse((await cli("check --json")).stdout)).toMatchObject({ squads: ["team"], projects: ["shop"] });
    await writeFile(join(workspace.directory, "bad.yaml"), "agents: { a: { provider: claude, skills: [./nowhere] } }");
    const bad = await workspace.cli(["check", "bad.yaml"], { env: { CREWLINE_PORT: "x" } });
    expect(bad).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/CREWLINE_PORT must.*nowhere/s) });
  });

  test.for([
    ["send --priority soon hi", 2, "Choose from urgent"],
    ["thread show nowhere", 3, "local:nowhere"],
    ["whoami", 1, "only inside a run"],
    ["logs ffffffff --json", 3, '{"error":'],
  ] as const)("crewline %s exits with %i", async ([line, exitCode, message]) => {
    expect(await cli(line)).toMatchObject({ exitCode, stdout: "", stderr: expect.stringContaining(message) });
  });
});
