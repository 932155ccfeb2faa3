import { UserError } from "./errors.ts";

const PLATFORMS = ["local", "github", "linear", "slack", "discord"] as const;
export type Platform = (typeof PLATFORMS)[number];

/** A thread's name in its one canonical spelling, such as `github:acme/shop#12`. */
export type ThreadRef = string;

/** Where threads live: `github:acme/shop`, `linear:ENG`, `slack:C123`, `discord:CHANNEL` or `local`. */
export type Source = string;

const lower = (id: string): string => id.toLowerCase();
const upper = (id: string): string => id.toUpperCase();

const SPELLINGS: Record<Platform, { thread: RegExp; example: string; fold: (id: string) => string }> = {
  local: { thread: /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,127}$/u, example: "local:name", fold: lower },
  github: { thread: /^[\w.-]+\/[\w.-]+#\d+$/, example: "github:acme/shop#12", fold: lower },
  linear: { thread: /^[A-Z0-9]+-\d+$/, example: "linear:ENG-42", fold: upper },
  slack: { thread: /^[A-Z0-9_]+\/\d+\.\d+$/, example: "slack:C123/1712.000100", fold: upper },
  discord: { thread: /^\d+$/, example: "discord:987", fold: lower },
};

/** Checks a ref as a person typed it and gives its canonical spelling. A bare name is a local thread. */
export function parseRef(text: string): ThreadRef {
  const ref = canonical(text.includes(":") ? text : `local:${text.trim()}`);
  const { thread, example } = SPELLINGS[platformOf(ref)];
  if (!thread.test(idOf(ref)))
    throw new UserError(`${JSON.stringify(text)} is not a thread. Write it like ${example}.`);
  return ref;
}

/** Gives the canonical spelling of a ref or a source. */
export function canonical(text: string): string {
  const platform = platformOf(text.trim().toLowerCase());
  const id = SPELLINGS[platform].fold(idOf(text).trim().normalize());
  return id ? `${platform}:${id}` : platform;
}

/** The platform of a ref, a source or a person's id. */
export function platformOf(ref: string): Platform {
  const prefix = ref.split(":", 1)[0];
  const platform = PLATFORMS.find((known) => known === prefix);
  if (!platform) throw new UserError(`${JSON.stringify(ref)} must start with one of ${PLATFORMS.join(":, ")}:.`);
  return platform;
}

/** What follows the platform in a ref, a source or a person's id. */
export function idOf(ref: string): string {
  const colon = ref.indexOf(":");
  return colon < 0 ? "" : ref.slice(colon + 1);
}
