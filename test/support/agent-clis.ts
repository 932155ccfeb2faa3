import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export type AgentCliName = keyof typeof SETUPS;

/**
 * Sets up one of the test packages' CLIs as a user would, logged in to the loopback model at `modelUrl`.
 * `hostHome` is the temporary `HOME` of the daemon; the CLI's settings are written there.
 */
export function setUpAgentCli(name: AgentCliName, modelUrl: string, hostHome: string) {
  const { env, files = {}, agent } = SETUPS[name](modelUrl) as Setup;
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(hostHome, path)), { recursive: true });
    writeFileSync(join(hostHome, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  const folder = name === "claude" || name === "codex" ? "../agents" : "../agents/more";
  const modules = realpathSync(join(import.meta.dirname, folder, "node_modules"));
  return {
    /** For the daemon's `PATH`, beside Node's folder. */
    path: join(modules, ".bin"),
    /** For the daemon's environment. The model refuses to be a proxy, so the CLI reaches nothing else. */
    env: { HOME: hostHome, HTTPS_PROXY: modelUrl, NO_PROXY: "127.0.0.1,localhost", ...env },
    /** For the agent's entry in `crewline.yaml`. */
    agent: { provider: name, ...agent },
  };
}

interface Setup {
  env?: Record<string, string>;
  files?: Record<string, string | object>;
  agent?: { model?: string; env?: Record<string, string> };
}

const KEY = "dummy-key-for-the-loopback-model";

const SETUPS = {
  claude: (url: string) => ({
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY },
    agent: { env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_MAX_RETRIES: "0" } },
  }),
  codex: (url: string) => ({
    env: { OPENAI_API_KEY: KEY },
    files: {
      ".codex/config.toml": `model = "mock-model"
model_provider = "mock"
analytics.enabled = false
features.plugins = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`,
    },
  }),
  gemini: (url: string) => ({
    env: { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url },
    files: {
      ".gemini/settings.json": { privacy: { usageStatisticsEnabled: false } },
    },
    agent: { model: "gemini-2.5-pro" },
  }),
  qwen: (url: string) => ({
    env: { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` },
    files: {
      ".qwen/settings.json": { privacy: { usageStatisticsEnabled: false } },
    },
    agent: { model: "mock-model" },
  }),
  copilot: (url: string) => ({
    env: { COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_PROVIDER_API_KEY: KEY, COPILOT_OFFLINE: "true" },
    // It allows a thinking level only with a model that it knows.
    agent: { model: "gpt-5.4" },
  }),
  opencode: (url: string) => ({
    files: {
      ".config/opencode/opencode.json": {
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: KEY },
            models: { "mock-model": { name: "mock-model", variants: { low: { reasoningEffort: "low" } } } },
          },
        },
      },
    },
    agent: {
      model: "mock/mock-model",
      env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1" },
    },
  }),
  pi: (url: string) => ({
    files: { ".pi/agent/models.json": { providers: { mock: chatProvider(url) } } },
    agent: { model: "mock/mock-model", env: { PI_OFFLINE: "1" } },
  }),
  openclaw: (url: string) => ({
    files: { ".openclaw/openclaw.json": { models: { providers: { mock: chatProvider(url) } } } },
    agent: { model: "mock/mock-model" },
  }),
};

function chatProvider(url: string) {
  const model = { id: "mock-model", name: "mock-model", reasoning: true, compat: { supportsReasoningEffort: true } };
  return { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: KEY, models: [model] };
}
