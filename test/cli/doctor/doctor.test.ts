import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { examine } from "../../../cli/doctor/doctor.ts";
import { tryLockFile } from "../../../core/lock.ts";
import { startDiscord } from "../../connectors/discord/loopback.ts";
import { startGitHub } from "../../connectors/github/loopback-github.ts";
import { startLinear } from "../../connectors/linear/loopback.ts";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { hasBubblewrap } from "../../daemon/workdirs/workspace-host.ts";
import { startGitRemote } from "../../support/git-remote.ts";
import { startHttpServer } from "../../support/http-server.ts";
import { createServerDatabase, hasPostgres } from "../../support/postgres.ts";
import { closing, createDirectory } from "../init/directory.ts";

const agents = { coder: { provider: "claude", sandbox: false } };

/** The findings as lines such as `Git failed: …`, with no bot running. */
async function doctor(directory: ReturnType<typeof createDirectory>, config: object | undefined, env = {}) {
  if (config) directory.write("crewline.yaml", stringify(config));
  const vacated = await startHttpServer();
  await vacated.close();
  const areas = await examine(directory.environment({ CREWLINE_PORT: new URL(vacated.url).port, ...env }));
  const lines: string[] = [];
  for (const [area, findings] of Object.entries(areas))
    for (const { status, message } of await findings) lines.push(`${area} ${status}: ${message}`);
  return { lines, problems: lines.filter((line) => /^\w+ (failed|warning)/.test(line)) };
}

const like = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test.runIf(hasBubblewrap)("a sound set-up passes, with no CLI run, nothing posted and nothing written", async () => {
  const remote = await closing(startGitRemote());
  const github = await closing(startGitHub({ login: "app", repos: [{ name: "Acme/Shop", private: true, remote }] }));
  const [slack, linear] = [await closing(startLoopbackSlack()), await closing(startLinear())];
  const discord = await closing(startDiscord());
  const directory = createDirectory();
  const connectors = { github: github.config, slack: slack.config, linear: linear.config, discord: discord.config };
  const config = {
    agents: { coder: { provider: "claude" } },
    projects: { docs: { repos: [remote.path] } },
    connectors,
  };

  const { lines, problems } = await doctor(directory, config, {
    ...github.env,
    ...slack.env,
    ...linear.env,
    ...discord.env,
  });

  expect(problems).toEqual([]);
  expect(lines.filter((line) => line.includes("logged in as"))).toHaveLength(4);
  expect(lines).toEqual(
    expect.arrayContaining(
      like(/^Sandbox ok/, /Shop.git can be read with GitHub's login/, /with this user's git login/),
    ),
  );
  expect(directory.ranAnAgentCli()).toBe(false);
  expect(existsSync(join(directory.userHome, ".crewline"))).toBe(false);
  expect(
    github.requests.filter(({ method, path }) => method !== "GET" && !/access_tokens|upload-pack/.test(path)),
  ).toEqual([]);
});

test("each platform's wrong login or missing right comes with its fix", async () => {
  const github = await closing(startGitHub({ login: "app" }));
  const slack = await closing(startLoopbackSlack({ withoutScopes: ["reactions:write"] }));
  const [linear, discord] = [await closing(startLinear()), await closing(startDiscord())];
  Object.assign(github.logins.permissions, { contents: "read", checks: undefined });
  discord.rest.application.flags = 0;
  discord.rest.joined[0]!.permissions = String(309237746752n - 64n);
  const connectors = { github: github.config, slack: slack.config, linear: linear.config, discord: discord.config };
  const env = { ...github.env, ...slack.env, ...discord.env, LINEAR_API_KEY: "lin_api_wrong" };

  const { problems } = await doctor(createDirectory(), { agents, connectors }, env);

  expect(problems.filter((line) => line.startsWith("Connectors"))).toEqual(
    like(
      /warning: GitHub: On acme\/shop the App lacks contents: write, checks: read\. Add/,
      /failed: Linear: Check LINEAR_API_KEY/,
      /warning: Slack: .*reactions:write\. Add them/,
      /warning: Discord: .*Turn on Message Content Intent/,
      /warning: Discord: In Acme it lacks AddReactions\. Add it again: https/,
    ),
  );
});

test("a GitHub token's rights are found by trying them", async () => {
  const github = await closing(startGitHub());
  github.intercept((c) => {
    if (c.req.path.endsWith("/actions/runs")) return c.json({ message: "Resource not accessible" }, 403);
    const repository = { ...github.json.repository("Acme/Shop"), permissions: { push: false } };
    return c.req.path.endsWith("/repos/acme/shop") ? c.json(repository) : undefined;
  });
  const { problems } = await doctor(createDirectory(), { agents, connectors: { github: github.config } }, github.env);
  expect(problems.slice(0, 2)).toEqual(
    like(/crewline-bot cannot push to acme\/shop/, /GITHUB_TOKEN lacks actions: read/),
  );
});

test("what a run would stumble over on this machine is found first", async () => {
  const directory = createDirectory({ clis: ["codex"], remote: "/srv/shop" });
  rmSync(join(directory.bin, "bwrap"), { force: true });
  directory.write(".env", "OTHER=1\n");
  const home = join(directory.userHome, ".crewline");
  const kept = join(home, "daemon/workspaces/default/environments/0123456789abcdef");
  mkdirSync(kept, { recursive: true });
  writeFileSync(join(kept, "record.json"), JSON.stringify({ usedAt: 0, keptBecause: "shop has unpushed commits" }));
  writeFileSync(join(home, "daemon.yaml"), "min_free_disk_mb: 999999999\n");
  const locked = await closing(startGitRemote({ login: { username: "a", password: "b" } }));

  const { problems } = await doctor(directory, {
    agents: {
      coder: { provider: "claude" },
      tests: { provider: "codex", sandbox: { wrapper: ["env", "/bin/false"] }, env: { NPM: "${NPM_TOKEN}" } },
      gpu: { provider: "command", command: ["./gone.sh"], labels: ["gpu"], sandbox: false },
    },
    projects: { shop: { repos: [locked.url] } },
  });

  expect(problems).toEqual(
    like(
      /^Configuration warning: .*chmod 600/,
      /^Configuration warning: Git does not ignore .env/,
      /^Hosts warning: .*no login for codex.*codex login/,
      /^Hosts failed: No host can run coder: none has `claude`/,
      /^Hosts failed: No host can run gpu: none has the labels gpu/,
      /^Hosts failed: Agent tests: \$\{NPM_TOKEN\} is not set/,
      /^Hosts failed: Agent gpu: `.\/gone.sh` is not on this host/,
      /^Sandbox failed: For coder: .*no bubblewrap/,
      /^Sandbox failed: For tests: Node did not start/,
      /^Git failed: .*cannot be read with this user's git login/,
      /^Disk failed: Only .* Free some/,
      /^Disk warning: .*workdir is kept past its time: shop has unpushed commits/,
    ),
  );
});

test("a wrong configuration, port or database does not stop the other checks", async () => {
  const other = await closing(startHttpServer());
  const env = {
    CREWLINE_PORT: new URL(other.url).port,
    DATABASE_URL: "postgres://me:hunter2-hunter2@/none?host=/nonexistent",
  };
  const { lines, problems } = await doctor(createDirectory(), { agents: { coder: { provider: "clod" } } }, env);
  expect(problems.slice(0, 3)).toEqual(
    like(
      /crewline.yaml:3: agents.coder.provider/,
      /^Bot failed: Another program answers/,
      /^Database failed: .*Check DATABASE_URL/,
    ),
  );
  expect(lines.at(-1)).toMatch(/^Disk ok/);
  expect(lines.join()).not.toContain("hunter2");
});

test("an embedded database that another process holds is left alone", async () => {
  const directory = createDirectory();
  const home = join(directory.userHome, ".crewline");
  mkdirSync(join(home, "database"), { recursive: true });
  onTestFinished(tryLockFile(join(home, "database.lock"))!);
  expect((await doctor(directory, { agents })).lines).toContainEqual(
    expect.stringMatching(/^Database skipped: Another process/),
  );
});

test.runIf(hasPostgres)("a Postgres server is looked at, and not migrated", async () => {
  const [directory, env] = [
    createDirectory(),
    { DATABASE_URL: await createServerDatabase(), CREWLINE_DATABASE_SCHEMA: "fresh" },
  ];
  for (const _time of [1, 2])
    expect((await doctor(directory, { agents }, env)).lines).toContainEqual(
      expect.stringMatching(/^Database ok: Postgres \d+ answers, and the schema fresh will be brought up to date/),
    );
});
