import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { UserError } from "../../core/errors.ts";
import type { Bot } from "../bot.ts";

export function bearerOf(authorization: string | undefined): string {
  return /^Bearer\s+(\S+)\s*$/i.exec(authorization ?? "")?.[1] ?? "";
}

export function isSameToken(given: string, expected: string): boolean {
  return timingSafeEqual(digest(given), digest(expected));
}

/** The name of the host that this token was made for. */
export async function hostOfToken(bot: Bot, token: string): Promise<string | undefined> {
  const [host] = await bot.db.sql<{
    name: string;
  }>`select name from host_tokens where sha256 = ${hashOf(token)}`;
  return host?.name;
}

export async function issueHostToken(bot: Bot, name: string): Promise<string> {
  const token = `crewline_host_${randomBytes(24).toString("hex")}`;
  await bot.db.sql`
    insert into host_tokens values (${name}, ${hashOf(token)})
    on conflict (name) do update set sha256 = excluded.sha256`;
  bot.db.signals.send([["revoked", name]]);
  return token;
}

export async function revokeHostToken(bot: Bot, name: string): Promise<void> {
  const revoked = await bot.db.sql`delete from host_tokens where name = ${name} returning name`;
  if (revoked.length === 0) throw new UserError(`No host called ${name} has a token of its own.`, { status: 404 });
  bot.db.signals.send([["revoked", name]]);
}

/** What the database holds in place of a token. */
export function hashOf(token: string): string {
  return digest(token).toString("hex");
}

function digest(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}
