import type { ProviderName } from "../../core/providers.ts";
import { command } from "./command.ts";
import type { Provider } from "./provider.ts";

export const PROVIDERS = { command } as Record<ProviderName, Provider>;
