import { join } from "node:path";
import { removeInside, writeInside } from "../workdirs/safe-files.ts";
import { type SharedLogin, shareLogin } from "./logins.ts";
import type { Invocation } from "./program.ts";
import type { Provider, ProviderSpec } from "./provider.ts";

/** What differs between CLIs that speak one protocol. */
export interface Cli extends Omit<Provider, "start" | "longLived"> {
  /** Its name in messages. */
  title: string;
  howToLogIn: string;
  logins: string[];
  setUp(spec: ProviderSpec): Setup;
}

export interface Setup {
  args: string[];
  env?: Record<string, string>;
  /** Written into the private home for as long as the process lives. Without content, the file must be absent. */
  homeFiles?: Record<string, FileContent | undefined>;
}

/** An object is written as JSON. */
type FileContent = string | object;

/** The keys of model vendors, for CLIs that can use any of them. */
export const MODEL_KEYS: string[] = [
  "ANTHROPIC_API_KEY",
  "ANTHROPIC_BASE_URL",
  "OPENAI_API_KEY",
  "OPENAI_BASE_URL",
  "GEMINI_API_KEY",
  "GOOGLE_GENERATIVE_AI_API_KEY",
  "OPENROUTER_API_KEY",
  "DEEPSEEK_API_KEY",
  "GROQ_API_KEY",
  "MISTRAL_API_KEY",
  "XAI_API_KEY",
];

/** For each private home, what removes its files. A process that ends late must not remove the next one's. */
const cleanUps = new Map<string, () => void>();

/** Readies the private home and gives the command. */
export function invocationOf(cli: Cli, spec: ProviderSpec): Invocation {
  const setup = cli.setUp(spec);
  const files = Object.entries(setup.homeFiles ?? {});
  const logins: SharedLogin[] = [];
  const cleanUp = (): void => {
    if (cleanUps.get(spec.home) !== cleanUp) return;
    cleanUps.delete(spec.home);
    for (const login of logins) login.stop();
    for (const [path] of files) removeInside(spec.home, path);
  };
  cleanUps.get(spec.home)?.();
  cleanUps.set(spec.home, cleanUp);
  try {
    for (const [path, content] of files) {
      if (content === undefined) removeInside(spec.home, path);
      else writeInside(spec.home, path, textOf(content), { mode: 0o600 });
    }
    for (const path of cli.logins) logins.push(shareLogin(spec, path));
  } catch (error) {
    cleanUp();
    throw error;
  }
  const program = spec.agent.command ?? (cli.executable ? [cli.executable] : []);
  return { command: [...program, ...setup.args, ...spec.agent.args], env: setup.env, cleanUp };
}

/** Writes a file that the process can read but not change, and gives its path. */
export function runtimeFile(spec: ProviderSpec, name: string, content: FileContent): string {
  writeInside(spec.runtimeDirectory, name, textOf(content), { mode: 0o600 });
  return join(spec.runtimeDirectory, name);
}

/** A flag and its value, or nothing where there is no value. */
export function option(flag: string, value: string | undefined): string[] {
  return value === undefined ? [] : [flag, value];
}

function textOf(content: FileContent): string {
  return typeof content === "string" ? content : JSON.stringify(content);
}
