import type { Variables } from "../../core/environment.ts";
import type { Host } from "../../core/protocol/methods.ts";
import type { ProviderName } from "../../core/providers.ts";
import { PROVIDERS } from "../providers/list.ts";
import { sandboxProblem } from "../sandbox/bubblewrap.ts";
import { findInstalledProviders } from "./installed-providers.ts";
import { hasLogin } from "./provider-login.ts";

type Survey = Pick<Host, "providers" | "withoutLogin" | "sandboxProblem">;

/** What this machine has for running agents. No agent CLI is run. */
export async function surveyHost(env: Variables): Promise<Survey> {
  const [providers, problem] = await Promise.all([findInstalledProviders(env.PATH), sandboxProblem(env.PATH ?? "")]);
  const withoutLogin = providers.flatMap(({ name }) => (hasLogin(PROVIDERS[name as ProviderName], env) ? [] : name));
  return { providers, withoutLogin, sandboxProblem: problem };
}
