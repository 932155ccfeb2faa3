import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Variables } from "../../core/environment.ts";
import type { Provider } from "../providers/provider.ts";
import { matchesAny } from "./variable-names.ts";

/** A key, or the choice of another vendor or server. A model's name or a region is no login. */
const LOGS_IN = /KEY|TOKEN|_USE_|BASE_URL/;

/** Whether there is a login file or variable for this CLI. It is not tried, which would take a model call. */
export function hasLogin(provider: Provider, env: Variables): boolean {
  const home = env.HOME ?? homedir();
  return namesLogin(provider, env) || (provider.logins ?? []).some((path) => existsSync(join(home, path)));
}

export function namesLogin({ loginVariables }: Provider, env: Variables): boolean {
  return Object.entries(env).some(([name, value]) => value && LOGS_IN.test(name) && matchesAny(loginVariables, name));
}
