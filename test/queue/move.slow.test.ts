import { expect, test } from "vitest";
import { createServerDatabase, hasPostgres } from "../support/postgres.ts";
import { createWorkspace } from "../support/workspace.ts";

const ECHO = "sed -n '/^## Act on this/,$p' | grep -o 'mark-[a-z]*'";

test.skipIf(!hasPostgres)("`db export` and `db import` move a waiting run and a timer to a server", async () => {
  const echo = { provider: "command", command: ["sh", "-c", ECHO], sandbox: false };
  const workspace = await createWorkspace({ database: "embedded", config: { agents: { echo } } });
  const refusal = async (args: string[], env = {}) => {
    const { exitCode, stderr } = await workspace.cli(["db", ...args], { env });
    expect(exitCode).toBe(1);
    return stderr;
  };
  await workspace.serve("bot");
  await workspace.send("local:run", "mark-waiting");
  await workspace.send("local:timer", "mark-first");
  const added = await workspace.cli("wakeup add --in 3s --thread local:timer --agent echo mark-timer".split(" "));
  expect(added.exitCode).toBe(0);
  await workspace.stop("SIGKILL");

  expect((await workspace.cli(["db", "export", "crew.gz"])).stdout).toMatch(/^Exported \d+ rows/);
  expect(await refusal(["export", "crew.gz"])).toContain("already exists");
  const env = { DATABASE_URL: await createServerDatabase() };
  expect(await refusal(["export", "other.gz"], env)).toContain("There is no workspace");
  expect((await workspace.cli(["db", "import", "crew.gz"], { env })).stdout).toMatch(/^Imported \d+ rows/);
  expect(await refusal(["import", "crew.gz"], env)).toContain("is not empty");

  await workspace.serve("start", { env });
  const replies = async (ref: string) =>
    (await workspace.thread(ref)).comments.flatMap(({ author, body }) => (author.kind === "agent" ? body : [])).join();
  await expect.poll(() => replies("local:run")).toBe("mark-waiting");
  await expect.poll(() => replies("local:timer")).toContain("mark-timer");
  expect((await workspace.cli(["db", "export", "live.gz"], { env })).exitCode).toBe(0);
});
