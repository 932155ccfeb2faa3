import type { RemotePlatform } from "../../connectors/list.ts";
import type { Variables } from "../../core/environment.ts";
import type { ProviderName } from "../../core/providers.ts";
import type { Asker } from "./asker.ts";
import type { Draft } from "./draft.ts";

/** Each answers one question, which is then not asked. */
export interface InitOptions {
  provider?: ProviderName[];
  /** `false`: none. */
  repo?: string | false;
  budget?: string;
  connect?: RemotePlatform[];
  apiUrl?: Partial<Record<RemotePlatform, string>>;
  githubApp?: boolean;
  publicUrl?: string;
  linearTeam?: string;
  discordRole?: string;
}

/** What the steps of `init` share. */
export interface Setup {
  options: InitOptions;
  asker: Asker;
  draft: Draft;
  /** The working directory. */
  directory: string;
  /** Includes what has been saved so far. */
  env: Variables;
  /** The repository that was chosen, and the project that has it. */
  repo?: string;
  project?: string;
  /** Puts into `.env` those that it does not have. */
  save(variables: Record<string, string>): Promise<void>;
  /** Whether `.env` sets it, as opposed to the environment. */
  isSaved(variable: string): boolean;
  /** Told now, and kept for the result. */
  warn(text: string): void;
}

/** A connector's entry in the configuration, before it is checked. */
export type Section = Record<string, unknown>;
