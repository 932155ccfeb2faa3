import { generateKeyPairSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { hostsOf } from "../../../connectors/github/hosts.ts";
import { githubSchema } from "../../../core/config/github.ts";
import { UserError } from "../../../core/errors.ts";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { fakeContext } from "../harness.ts";
import { start } from "./start.ts";

const app = { login: "app" } as const;

describe.concurrent("an App", () => {
  test("uses each owner's installation, and has its tokens redacted", async (t) => {
    const repos = ["Acme/Shop", "Globex/Site"].map((name) => ({ name, private: true }));
    const { github, store, connector, context, newPost } = await start(t, { ...app, repos });
    for (const { name } of repos) {
      const thread = github.refOf(store.open({ repo: name, title: "Hello" }));
      await connector.post(newPost(thread, "hello"));
      t.expect(github.posts(thread)).toHaveLength(1);
    }
    t.expect(context.secrets.map((token) => github.logins.grantOf(token)!.owner).sort()).toEqual(["acme", "globex"]);
  });

  test("replaces an expired token and posts once", async (t) => {
    const { github, connector, newPost } = await start(t, app);
    const { thread } = await github.mention("hello");
    github.logins.expireTokens();
    await connector.post(newPost(thread, "hello"));
    t.expect(github.posts(thread)).toHaveLength(1);
    t.expect(github.requests.filter(({ status }) => status === 401)).toHaveLength(1);
  });

  test.for([
    ["fetch", "read"],
    ["push", "write"],
  ] as const)("lends a %s a token for one repository's contents, and a new one once it fails", async (row, t) => {
    const { github, connector, context } = await start(t, app);
    const lend = async () => (await connector.codeHost!.credential("github:acme/shop", row[0])).password;
    t.expect(await lend()).toBe(await lend());
    github.logins.expireTokens();
    const token = await lend();
    t.expect(github.logins.grantOf(token)?.scope).toEqual({
      repositories: ["shop"],
      permissions: { contents: row[1] },
    });
    t.expect(context.secrets).toContain(token);
  });

  test("answers to its name with or without [bot], and knows its own comments", async (t) => {
    const { github, store, connector } = await start(t, app);
    const issue = store.open({ title: "Hello" });
    store.say(issue, "@Crewline, @crewline[bot]");
    store.say(issue, "mine", { user: "crewline[bot]" });
    store.say(issue, "bump", { user: "dependabot[bot]" });
    t.expect(await connector.readComments(github.refOf(issue))).toMatchObject([
      { body: `${BOT_MENTION}, ${BOT_MENTION}` },
      { author: { own: true, bot: true } },
      { author: { own: false, bot: true } },
    ]);
  });

  test("takes its key with CRLF or written on one line, and names a wrong one", async (t) => {
    const { github } = await start(t, app);
    const pem = github.env.GITHUB_PRIVATE_KEY!;
    const connect = (key?: string) =>
      github
        .createConnector(fakeContext({ ...github.env, GITHUB_TOKEN: "unrelated", GITHUB_PRIVATE_KEY: key }))
        .connect();
    await connect(pem.replaceAll("\n", "\r\n"));
    await connect(pem.replaceAll("\n", "\\n"));
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 1024 });
    for (const key of [undefined, pem.split("\n")[0], privateKey.export({ type: "pkcs1", format: "pem" }).toString()])
      await t.expect(connect(key)).rejects.toSatisfy((e) => e instanceof UserError && /PRIVATE_KEY/.test(e.message));
  });
});

describe.concurrent("connecting", () => {
  test.for([
    ["token", "acme/shpo", /no acme\/shpo.*GITHUB_TOKEN/],
    ["app", "globex/site", /no globex\/site.*install the App/],
  ] as const)("by %s names a repository that is out of sight", async ([login, repo, message], t) => {
    const { github, context } = await start(t, { login });
    github.config.repos = [repo];
    await t.expect(github.createConnector(context).connect()).rejects.toThrow(message);
  });

  test("says how to write an Enterprise URL", async (t) => {
    const { github, context } = await start(t);
    github.config.api_url = github.url;
    await t.expect(github.createConnector(context).connect()).rejects.toThrow("https://HOST/api/v3");
  });

  test("works on a later try after an outage", async (t) => {
    const { github, context } = await start(t);
    const connector = github.createConnector(context);
    github.intercept((c) => c.text("Bad Gateway", 502));
    await t.expect(connector.connect()).rejects.toMatchObject({ kind: "unavailable" });
    github.intercept(() => undefined);
    await connector.connect();
  });
});

test.concurrent("trust fails rather than guesses", async (t) => {
  const { github, connector } = await start(t);
  const access = (login: string) => connector.access({ id: `github:${login}`, name: login }, "github:acme/shop");
  t.expect([await access("ghost"), await access("renovate[bot]")]).toEqual([{ trusted: false }, { trusted: false }]);
  for (const status of [404, 403, 500]) {
    github.intercept(() => Response.json({ message: "No" }, { status }));
    await t.expect(access("ada")).rejects.toMatchObject({ kind: status === 500 ? "unavailable" : "auth" });
  }
});

test.for([
  [undefined, "https://api.github.com", "https://github.com", true],
  ["https://github.com/", "https://api.github.com", "https://github.com", true],
  ["https://api.acme.ghe.com", "https://api.acme.ghe.com", "https://acme.ghe.com", true],
  ["https://git.acme.test/api/v3/", "https://git.acme.test/api/v3", "https://git.acme.test", false],
] as const)("finds the hosts of api_url %s", ([url, api, web, cloud]) => {
  const uploads = cloud ? api.replace("://api.", "://uploads.") : `${web}/api/uploads`;
  expect(hostsOf(url)).toEqual({ api, web, uploads, cloud });
});

test("repositories are taken in any usual spelling", () => {
  const spellings = [" Acme/Shop ", "https://github.com/acme/shop.git", "git@github.com:acme/shop", "github:acme/shop"];
  for (const repo of spellings) expect(githubSchema.parse({ repos: [repo] }).repos).toEqual(["acme/shop"]);
  for (const repo of ["shop", "acme/..", "acme/shop/issues", "acme/*"])
    expect(githubSchema.safeParse({ repos: [repo] }).error?.message).toContain("acme/shop");
});
