import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { startGitRemote } from "../../support/git-remote.ts";
import { findPostgresPrograms } from "../../support/postgres-server.ts";
import { createWorkspace, startWorkspace } from "../../support/workspace.ts";
import { scratchFolder } from "./scratch.ts";
import { answerIn } from "./thread-answer.ts";
import { commandLinesWith, hasBubblewrap } from "./workspace-host.ts";

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const postgres = findPostgresPrograms();

test.skipIf(!postgres)("parallel runs each get a Postgres, and both are gone after kill -9 and a restart", async () => {
  const clusters = scratchFolder();
  chmodSync(clusters, 0o777);
  // Postgres refuses to run as root.
  const user = isRoot ? `${which.sync("setpriv")} --reuid ${NOBODY} --regid ${NOBODY} --clear-groups` : "";
  const start = `set -e; cd ${clusters}; data=${clusters}/$CREWLINE_SERVICE`;
  const freePort = `node -e 'net.createServer().listen(0, "127.0.0.1", function () { console.log(this.address().port); this.close() })'`;
  const services = {
    up: `${start}; port=$(${freePort})
      ${user} ${postgres}/initdb -D $data -U tests -A trust -N >&2
      ${user} ${postgres}/pg_ctl -D $data -o "-p $port -h 127.0.0.1 -k $data" start >&2
      echo TEST_DATABASE=postgres://tests@127.0.0.1:$port/postgres`,
    down: `${start}; ${user} ${postgres}/pg_ctl -D $data -m immediate stop || :; rm -rf $data`,
  };
  const query = `${postgres}/psql $TEST_DATABASE -Atc 'show data_directory'`;
  const command = ["sh", "-ec", `crewline comment "$(${query})"; sleep 600`];
  const workspace = await startWorkspace({
    config: {
      agents: { tester: { provider: "command", command, sandbox: hasBubblewrap && { read: [join(postgres!, "..")] } } },
      default_project: "shop",
      projects: { shop: { services } },
    },
  });
  onTestFinished(() => workspace.close());

  const seen = await Promise.all(["local:a", "local:b"].map((thread) => answerIn(workspace, thread, "test")));
  expect(seen.toSorted()).toEqual(
    readdirSync(clusters)
      .sort()
      .map((name) => join(clusters, name)),
  );
  const servers = () => seen.flatMap((data) => commandLinesWith(`postgres\0-D\0${data}`));
  await workspace.stop("SIGKILL");
  expect(servers()).toHaveLength(2);

  // Without the bot, the runs are not retried and so start no new servers.
  workspace.launch("daemon");
  await expect.poll(() => [...servers(), ...readdirSync(clusters)]).toEqual([]);
});

test.skipIf(!hasBubblewrap)("as an ordinary user, an agent commits and pushes, and reads no secret", async () => {
  const remote = await startGitRemote();
  onTestFinished(remote.stop);
  const workspace = await createWorkspace({ files: { ".env": "CANARY=1" } });
  onTestFinished(() => workspace.close());
  const script = `
    cd shop; id -u > work; git add -A; git commit -qm Work; crewline repo push >&2
    cat ${workspace.directory}/.env ${workspace.home}/daemon.yaml ../../record.json 2>/dev/null || echo nothing`;
  await workspace.writeConfig({
    agents: { dev: { provider: "command", command: ["sh", "-ec", script] } },
    default_project: "shop",
    projects: { shop: { repos: [remote.url] } },
  });
  await workspace.serve("bot");
  if (isRoot) await execa("chown", ["-hR", `${NOBODY}:${NOBODY}`, workspace.root]);
  const becomeNobody = `process.setgroups([]);process.setgid(${NOBODY});process.setuid(${NOBODY})`;
  await workspace.serve("daemon", {
    env: isRoot ? { NODE_OPTIONS: `--import=data:text/javascript,${becomeNobody}` } : {},
  });

  expect(await answerIn(workspace, "local:a", "work")).toBe("nothing");
  const branch = await remote.git("for-each-ref", "--format=%(refname)", "refs/heads/crewline");
  expect(Number(await remote.git("show", `${branch}:work`))).toBe(isRoot ? NOBODY : process.getuid!());
});
