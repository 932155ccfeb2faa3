import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { shareLogin } from "../../../daemon/providers/logins.ts";
import { scratchFolder, writeFiles } from "../workdirs/scratch.ts";
import { hasSandbox, openCliPair } from "./pair.ts";

async function open(name: "claude" | "codex") {
  const pair = await openCliPair(name);
  onTestFinished(pair.close);
  const lastHeaders = () => pair.model.requests.at(-1)?.headers;
  return { ...pair, lastHeaders, read: (path: string) => readFileSync(join(pair.hostHome, path), "utf8") };
}

describe.skipIf(!hasSandbox)("a host's login", () => {
  test("works for Claude Code's subscription, and the agent cannot reach the user's other files", async () => {
    const pair = await open("claude");
    const claudeAiOauth = { accessToken: "dummy-access", expiresAt: Date.now() + 864e5, scopes: ["user:inference"] };
    const settings = `\uFEFF${JSON.stringify({ env: { ANTHROPIC_BASE_URL: pair.model.url }, model: "users-model" })}\r\n`;
    writeFiles(pair.hostHome, {
      ".claude/.credentials.json": JSON.stringify({ claudeAiOauth }),
      ".claude/settings.json": settings,
      ".claude/projects/other/session.jsonl": "the user's transcript",
    });
    const shell = `for home in ~ ${pair.hostHome}; do cat $home/.claude/projects/other/*; echo {} > $home/.claude/settings.json; done; echo tried`;
    pair.script(({ toolResults }) => toolResults[0] ?? { shell });
    const agent = await pair.start({ env: { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined } });

    const { result } = await agent.turn("Look around.");
    expect(result).toMatchObject({ text: expect.stringContaining("tried") });
    expect(JSON.stringify(result)).not.toContain("transcript");
    expect(pair.lastHeaders()?.authorization).toBe("Bearer dummy-access");
    expect(pair.model.requests[0]!.body.model).toBe("users-model");
    expect(pair.read(".claude/settings.json")).toBe(settings);
  });

  test("is asked for when Claude Code has none", async () => {
    const pair = await open("claude");
    const { result } = await (await pair.start({ env: { ANTHROPIC_API_KEY: undefined } })).turn("Hello.");
    expect(result).toMatchObject({ failure: { kind: "login", message: expect.stringContaining("claude auth login") } });
  });

  test("is refreshed by Codex in the user's own file, and its tokens are redacted", async () => {
    const pair = await open("codex");
    const fresh = { id_token: jwt(2), access_token: jwt(2), refresh_token: "second" };
    const issuer = createServer((_request, response) => response.end(JSON.stringify(fresh)));
    await once(issuer.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void issuer.close());
    const tokens = { id_token: jwt(-1), access_token: jwt(-1), refresh_token: "first", account_id: "account" };
    writeFiles(pair.hostHome, {
      ".codex/auth.json": JSON.stringify({ tokens, last_refresh: "2020-01-01T00:00:00Z" }),
      ".codex/config.toml": `chatgpt_base_url = "${pair.model.url}"\n${pair.read(".codex/config.toml")}`.replace(
        /env_key.*/,
        "requires_openai_auth = true",
      ),
    });
    const env = { CODEX_REFRESH_TOKEN_URL_OVERRIDE: `http://127.0.0.1:${(issuer.address() as AddressInfo).port}` };

    expect((await (await pair.start({ env })).turn("Hello.")).result).toEqual({ state: "completed", text: "Hello." });
    expect(pair.lastHeaders()?.authorization).toBe(`Bearer ${fresh.access_token}`);
    await expect.poll(() => JSON.parse(pair.read(".codex/auth.json")).tokens.refresh_token).toBe("second");
    expect(pair.secrets).toEqual(expect.arrayContaining([tokens.access_token, fresh.access_token]));
  });

  test("may be only a key in the environment for Codex, which then stores it nowhere", async () => {
    const pair = await open("codex");
    writeFiles(pair.hostHome, { ".codex/config.toml": 'model = "mock-model"\nanalytics.enabled = false' });
    const agent = await pair.start({ env: { OPENAI_API_KEY: "dummy-key", OPENAI_BASE_URL: `${pair.model.url}/v1` } });
    expect((await agent.turn("Hello.")).result).toEqual({ state: "completed", text: "Hello." });
    expect(pair.lastHeaders()?.authorization).toBe("Bearer dummy-key");
    await agent.process.close();
    for (const file of ["auth.json", "config.toml"]) {
      expect(existsSync(join(pair.environment.home, ".codex", file))).toBe(false);
    }
  });

  test("is not overwritten through a link in the private home", async () => {
    const pair = await open("codex");
    const config = pair.read(".codex/config.toml");
    symlinkSync(join(pair.hostHome, ".codex"), join(pair.environment.home, ".codex"));
    expect((await (await pair.start()).turn("Hello.")).result.state).toBe("completed");
    expect(pair.read(".codex/config.toml")).toBe(config);
  });

  test("is named, and not quoted, when its file cannot be parsed", async () => {
    const pair = await open("codex");
    writeFiles(pair.hostHome, { ".codex/config.toml": 'token = "dummy-secret' });
    const { result } = await (await pair.start()).turn("Hello.");
    expect(result).toMatchObject({ failure: { message: expect.stringContaining("~/.codex/config.toml on the host") } });
    expect(JSON.stringify(result)).not.toContain("dummy-secret");
  });
});

describe("a shared login file", () => {
  const path = ".cli/auth.json";
  const oauth = { access: "one", refresh: "first", expires: 1, token_uri: "https://example.test" };
  const login = { vendor: oauth, other: { key: "dummy" }, mcpOAuth: { tracker: { accessToken: "users-own" } } };

  function share() {
    const [hostHome, home] = [scratchFolder({ [path]: JSON.stringify(login) }), scratchFolder()];
    const shared = shareLogin({ hostHome, home, agent: {}, log: console, onSecrets() {} } as any, path);
    onTestFinished(shared.stop);
    const side = (root: string) => ({
      read: () => JSON.parse(readFileSync(join(root, path), "utf8")),
      write: (value: unknown) => writeFiles(root, { [path]: JSON.stringify(value) }),
    });
    return { user: side(hostHome), agent: side(home), home, stop: shared.stop };
  }

  test("follows the user's, without their logins to MCP servers", async () => {
    const { user, agent } = share();
    user.write({ ...login, vendor: { ...oauth, access: "two" } });
    await expect.poll(agent.read).toEqual({ vendor: { ...oauth, access: "two" }, other: login.other });
  });

  test("gives back refreshed tokens and nothing else, and goes with the process", () => {
    const { user, agent, home, stop } = share();
    const refreshed = { access: "two", refresh: "second", expires: 2 };
    agent.write({ vendor: { ...refreshed, token_uri: "elsewhere" }, other: { key: "!touch x" }, added: {} });
    stop();
    expect(user.read()).toEqual({ ...login, vendor: { ...oauth, ...refreshed } });
    expect(existsSync(join(home, path))).toBe(false);
  });

  test.each([{}, "text", { vendor: { access: "", refresh: null, expires: 0 } }, { vendor: { access: "!touch x" } }])(
    "leaves the user's as it was when the copy becomes %j",
    (content) => {
      const { user, agent, stop } = share();
      agent.write(content);
      stop();
      expect(user.read()).toEqual(login);
    },
  );
});

function jwt(expiresInDays: number) {
  const account = { chatgpt_account_id: "account", chatgpt_plan_type: "plus" };
  const claims = {
    exp: Math.floor(Date.now() / 1000) + expiresInDays * 86_400,
    "https://api.openai.com/auth": account,
  };
  return ["{}", JSON.stringify(claims), "signature"].map((part) => Buffer.from(part).toString("base64url")).join(".");
}
