import { realpathSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { readInside, removeInside, writeInside } from "../workdirs/safe-files.ts";
import { hostFile, omit, readHostFile, reportSecrets, type Settings, section } from "./host-settings.ts";
import { parseObject } from "./json-lines.ts";
import type { ProviderSpec } from "./provider.ts";

const SYNC_MS = 200;
const MAX_LOGIN_BYTES = 2 ** 20;
const TOKEN_KEY = /^(access|refresh|id)(_?token)?$/i;
const EXPIRY_KEY = /expir|^last_refresh$/i;
/** Pi runs a value that starts with `!`, and others expand `$` or braces. */
const PLAIN_VALUE = /^\w[\w.~+/=:;,-]*$/;

export interface SharedLogin {
  /** Makes a last exchange and removes the copy. */
  stop(): void;
}

/**
 * Keeps a copy of one of the user's login files in the private home. A refresh token works once, so a refresh on
 * either side must reach the other. A link or a mount would not do, because CLIs replace the file by renaming.
 */
export function shareLogin(spec: ProviderSpec, path: string): SharedLogin {
  let host: string | undefined;
  let copy: string | undefined;

  function copyIn(text: string | undefined): void {
    reportSecrets(spec, text);
    const login = parseObject(text?.trim() ?? "");
    // Claude Code keeps the user's logins to MCP servers in the same file.
    const next = login && !spec.agent.inherit_mcp ? JSON.stringify(omit(section(login), ["mcpOAuth"])) : text;
    if (next === undefined) removeInside(spec.home, path);
    else writeInside(spec.home, path, next, { mode: 0o600 });
    [host, copy] = [text, next];
  }

  function copyOut(): void {
    const text = readInside(spec.home, path, { maxBytes: MAX_LOGIN_BYTES })?.toString();
    if (text === copy) return;
    const [before, after] = [host, text].map((json) => parseObject(json?.trim() ?? ""));
    const refreshed = before && after && withNewTokens(section(before), section(after));
    if (refreshed) {
      const json = JSON.stringify(refreshed, undefined, 2);
      reportSecrets(spec, json);
      writeFileAtomic.sync(realpathSync(join(spec.hostHome, path)), json);
      host = json;
    }
    copy = text;
  }

  function exchange(): void {
    try {
      const text = readHostFile(spec, path);
      if (text === host) copyOut();
      else copyIn(text);
    } catch (error) {
      spec.log.warn({ err: error, path }, "a provider's login could not be kept in step with the user's");
    }
  }

  copyIn(hostFile(spec, path));
  const timer = host === undefined ? undefined : setInterval(exchange, SYNC_MS).unref();
  return {
    stop() {
      clearInterval(timer);
      exchange();
      removeInside(spec.home, path);
    },
  };
}

/** The user's login with the tokens and expiry times of the agent's, if a token changed. Nothing else is taken over. */
function withNewTokens(login: Settings, agents: Settings): Settings | undefined {
  let hasNewToken = false;
  const merge = (ours: Settings, theirs: Settings): Settings =>
    Object.fromEntries(
      Object.entries(ours).map(([key, value]) => {
        const offered = theirs[key];
        if (value && typeof value === "object" && !Array.isArray(value)) {
          return [key, merge(section(value), section(offered))];
        }
        const isPlain =
          typeof offered === typeof value && typeof offered !== "object" && PLAIN_VALUE.test(String(offered));
        if (!isPlain || !(TOKEN_KEY.test(key) || EXPIRY_KEY.test(key))) return [key, value];
        hasNewToken ||= TOKEN_KEY.test(key) && offered !== value;
        return [key, offered];
      }),
    );
  const merged = merge(login, agents);
  return hasNewToken ? merged : undefined;
}
