import { expect, test } from "vitest";
import { manifestFor } from "../../../cli/init/github-app.ts";
import { hostsOf } from "../../../connectors/github/hosts.ts";
import { readManifest } from "../../../connectors/slack/manifest.ts";
import { startDiscord } from "../../connectors/discord/loopback.ts";
import { startGitHub } from "../../connectors/github/loopback-github.ts";
import { startLinear } from "../../connectors/linear/loopback.ts";
import { startLoopbackSlack } from "../../connectors/slack/loopback-slack.ts";
import { closing, createDirectory, person } from "./directory.ts";

const apiUrls = (platforms: Record<string, any>) =>
  Object.fromEntries(Object.entries(platforms).map(([name, { config }]) => [name, config.api_url]));

test("a script connects all four platforms with tokens from its environment", async () => {
  const github = await closing(startGitHub({ webhooks: false }));
  const [slack, linear] = [await closing(startLoopbackSlack()), await closing(startLinear())];
  const discord = await closing(startDiscord());
  const directory = createDirectory({ remote: `${github.url}/Acme/Shop.git` });
  const env = { ...github.env, ...slack.env, ...linear.env, ...discord.env };
  const apiUrl = apiUrls({ github, slack, linear, discord });

  const result = await directory.init(
    { connect: ["github", "slack"], linearTeam: "eng", discordRole: "77", apiUrl },
    { env },
  );

  expect(result).toMatchObject({ accounts: { github: "crewline-bot", discord: "Crewline" }, warnings: [] });
  expect(directory.saved()).toEqual(env);
  expect(directory.config()).toMatchObject({
    connectors: {
      github: { repos: ["acme/shop"] },
      slack: {},
      linear: { teams: ["ENG"] },
      discord: { trusted_roles: ["77"] },
    },
    projects: { shop: { tracker: "linear:ENG" } },
  });
  for (const secret of Object.values(env))
    expect(directory.read("crewline.yaml") + JSON.stringify(result)).not.toContain(secret);
  expect((await directory.init({ connect: ["github", "slack", "linear", "discord"] })).written).toEqual([]);
  expect((await directory.init({ discordRole: "88", budget: "1M tokens" })).warnings).toEqual([
    expect.stringMatching(/^budgets.per_day is set already/),
    expect.stringMatching(/^connectors.discord.trusted_roles is set already/),
  ]);
});

test("a script with a missing or wrong token is told which, and nothing is saved", async () => {
  const slack = await closing(startLoopbackSlack());
  const directory = createDirectory();
  const connect = (env: object) => directory.init({ connect: ["slack"], apiUrl: apiUrls({ slack }) }, { env });
  await expect(connect({})).rejects.toThrow(/SLACK_BOT_TOKEN is not set/);
  await expect(connect({ SLACK_BOT_TOKEN: "xoxb-wrong" })).rejects.toThrow(
    /rejected SLACK_BOT_TOKEN.*from the environment/,
  );
  expect([directory.has("crewline.yaml"), directory.has(".env")]).toEqual([false, false]);
});

test("the wizard links to Slack's manifest, and checks each token before it asks for the next", async () => {
  const slack = await closing(startLoopbackSlack({ withoutScopes: ["files:write"] }));
  const directory = createDirectory();
  const { asker, heard } = person(
    [/Where will people talk/, ["slack"]],
    [/xoxb/, "xoxb-wrong"],
    [/xoxb/, ` SLACK_BOT_TOKEN="${slack.env.SLACK_BOT_TOKEN}"\r`],
    [/xapp/, "xapp-wrong"],
    [/xapp/, slack.env.SLACK_APP_TOKEN],
  );
  const { warnings } = await directory.init({ apiUrl: apiUrls({ slack }) }, { asker });

  const link = new URL(heard.find((line) => line.startsWith("https://api.slack.com/apps?new_app=1"))!);
  expect(JSON.parse(link.searchParams.get("manifest_json")!)).toEqual(readManifest());
  expect(heard.join("\n")).toMatch(/rejected SLACK_BOT_TOKEN.*rejected SLACK_APP_TOKEN/s);
  expect(directory.saved()).toEqual(slack.env);
  expect(warnings).toEqual([expect.stringContaining("lacks these scopes: files:write.")]);
});

test("a person can give up on one platform and keep the others", async () => {
  const [linear, discord] = [await closing(startLinear({ app: true })), await closing(startDiscord())];
  const directory = createDirectory();
  const { asker, heard } = person(
    [/bot's token/, "wrong"],
    [/Try again/, false],
    [/client id/, linear.env.LINEAR_CLIENT_ID],
    [/client secret/, linear.env.LINEAR_CLIENT_SECRET],
    [/team/, "NOPE"],
    [/team/, "ENG"],
  );
  const { warnings } = await directory.init(
    { connect: ["linear", "discord"], apiUrl: apiUrls({ linear, discord }) },
    { asker },
  );
  expect(heard.join("\n")).toContain("sees no team NOPE");
  expect(Object.keys(directory.config().connectors)).toEqual(["linear"]);
  expect(directory.saved()).toEqual(linear.env);
  expect(warnings).toEqual([expect.stringContaining("crewline init --connect discord")]);
});

test("a Discord bot that is in no server gets its invitation link", async () => {
  const discord = await closing(startDiscord());
  discord.rest.joined = [];
  const options = { connect: ["discord" as const], apiUrl: apiUrls({ discord }) };
  const { warnings } = await createDirectory().init(options, { env: discord.env });
  expect(warnings.join()).toContain(`client_id=${discord.users.bot.id}&scope=bot&permissions=309237746752`);
});

test("an App that exists is taken by its id and key file, and a shell's GITHUB_TOKEN is not saved", async () => {
  const github = await closing(startGitHub({ login: "app", webhooks: false }));
  const directory = createDirectory();
  directory.write("app.pem", github.env.GITHUB_PRIVATE_KEY!);
  const { asker, heard } = person(
    [/owner\/name/, "Acme/Shop"],
    [/How should/, "app"],
    [/App's id/, github.env.GITHUB_APP_ID],
    [/\.pem/, "gone.pem"],
    [/\.pem/, "app.pem"],
  );
  const options = { connect: ["github" as const], apiUrl: apiUrls({ github }) };
  const { accounts } = await directory.init(options, { asker, env: { GITHUB_TOKEN: "for-something-else" } });
  expect(heard.join("\n")).toMatch(/There is no \S+gone.pem/);
  expect(accounts).toEqual({ github: "crewline[bot]" });
  expect(Object.keys(directory.saved())).toEqual(["GITHUB_APP_ID", "GITHUB_PRIVATE_KEY"]);
});

test("an App subscribes to events only if GitHub can reach the bot", () => {
  expect(Object.keys(manifestFor(hostsOf(), "acme/shop"))).not.toContain("default_events");
  expect((manifestFor(hostsOf(), "acme/shop", "https://crew.example.com") as any).default_events.toSorted()).toEqual([
    ...["check_run", "issue_comment", "issue_dependencies", "issues", "pull_request", "pull_request_review"],
    ...["pull_request_review_comment", "push", "status", "sub_issues"],
  ]);
});
