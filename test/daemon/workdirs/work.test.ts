import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "./scratch.ts";
import { startHost, startHostWithRemote } from "./workspace-host.ts";

function services(afterUp = "") {
  const state = scratchFolder();
  const up = `touch ${state}/$CREWLINE_SERVICE; echo starting; echo "export NAME=$CREWLINE_SERVICE$TOKEN"; ${afterUp}`;
  return {
    project: { services: { up, down: `rm ${state}/$CREWLINE_SERVICE` } },
    running: () => readdirSync(state).sort(),
  };
}

test("each run gets services of its own, which go with it", async () => {
  const host = await startHost({}, { TOKEN: "platform-token" });
  const { project, running } = services();
  const runs = await Promise.all([host.begin({ project }), host.begin({ project })]);
  const names = await Promise.all(runs.map((run) => run.sh("echo $NAME")));
  expect(running()).toEqual(names.toSorted());
  await runs[0].end();
  expect(running()).toEqual([names[1]]);
  await host.reopen();
  await expect.poll(running).toEqual([]);
});

test("a server that `up` leaves in the background does not hold up the run, and `down` gets its variables", async () => {
  const note = join(scratchFolder(), "stopped");
  const project = { services: { up: "sleep 100 & echo PID=$!", down: `kill $PID && touch ${note}` } };
  await (await (await startHost()).begin({ project })).end();
  expect(existsSync(note)).toBe(true);
});

test("`down` follows a failed or cancelled `up`", async () => {
  const host = await startHost();
  const failing = services("echo no space >&2; exit 7");
  await expect(host.begin(failing)).rejects.toThrow("`services.up` failed (7). no space");
  const slow = services("sleep 100");
  const cancel = new AbortController();
  const run = host.begin({ ...slow, signal: cancel.signal });
  await expect.poll(slow.running).toHaveLength(1);
  cancel.abort(new Error("cancelled"));
  await expect(run).rejects.toThrow("cancelled");
  expect([failing.running(), slow.running()]).toEqual([[], []]);
});

test("a failing `down` is tried three times in all", async () => {
  const host = await startHost();
  const tries = join(scratchFolder(), "tries");
  await (await host.begin({ project: { services: { up: ":", down: `printf x >> ${tries}; false` } } })).end();
  for (let pass = 0; pass < 4; pass++) await host.workdirs.collect();
  expect(readFileSync(tries, "utf8")).toBe("xxx");
});

test("a project's runs share its caches; a run on a fork's pull request gets neither them nor services", async () => {
  const host = await startHost();
  const { project: withServices, running } = services();
  const project = { caches: ["~/.cache/pip", "~/.cache/pip/http"] };
  const first = await host.begin({ project });
  const cache = await first.sh("echo wheel > ~/.cache/pip/file; readlink ~/.cache/pip");
  expect(await (await host.begin({ project })).sh("cat ~/.cache/pip/file")).toBe("wheel");
  await first.end();

  const pull = { repo: "/r", base: "main", branch: "b", fetchRef: "refs/pull/1/head", fork: true };
  const fork = await host.begin({ project: { ...project, ...withServices }, pull, environment: first.id });
  await fork.sh("mkdir ~/.cache/pip; echo poison > ~/.cache/pip/file");
  expect(readFileSync(join(cache, "file"), "utf8")).toBe("wheel\n");
  expect(running()).toEqual([]);
});

test("setup runs on request, and again only after a lockfile changed or its output was collected", async () => {
  const { host, remote } = await startHostWithRemote({ files: { "package-lock.json": "1" } });
  const project = { repos: [remote.path], setup: "mkdir -p node_modules; printf x >> ~/count; echo installed" };
  let run = await host.begin({ project });
  const countAfterFollowUp = async (between?: () => Promise<void>) => {
    await run.end();
    await between?.();
    run = await host.begin({ project, environment: run.id });
    return run.sh("cat ~/count 2>/dev/null || :");
  };
  expect(await countAfterFollowUp()).toBe("");
  expect(await run.work.setup({ cwd: run.path })).toEqual({ ran: true, output: "installed" });
  expect(await run.work.setup({ cwd: run.path })).toEqual({ ran: false, output: "" });
  expect(await countAfterFollowUp()).toBe("x");
  await run.sh("echo 2 > package-lock.json");
  expect(await countAfterFollowUp()).toBe("xx");
  host.bot["environments.lookup"] = () => [{ id: run.id }];
  expect(await countAfterFollowUp(() => host.workdirs.collect(Date.now() + 13 * 3_600_000))).toBe("xxx");
});

test("setup is due again once what it installed is deleted", async () => {
  const { work, sh } = await (await startHost()).begin({ project: { setup: "mkdir .venv" } });
  await work.setup({ cwd: work.cwd });
  await sh("rmdir .venv");
  expect(await work.setup({ cwd: work.cwd })).toMatchObject({ ran: true });
});

test("a failing setup shows its output, and is not repeated unasked", async () => {
  const host = await startHost();
  const project = { setup: "echo no such package >&2; exit 2" };
  const { work, id, end } = await host.begin({ project });
  for (const _request of [1, 2]) {
    await expect(work.setup({ cwd: work.cwd })).rejects.toThrow("`setup` failed (2):\nno such package");
  }
  await end();
  expect((await host.begin({ project, environment: id })).work.notes).toEqual([]);
});
