import { randomBytes } from "node:crypto";
import { only, type Sql } from "../../queue/sql.ts";
import { hashOf } from "../hosts/tokens.ts";

const LINK_SECONDS = 5 * 60;
export const SESSION_SECONDS: number = 7 * 86_400;

/**
 * A session has two halves. Scripts cannot read `cookie`. But a browser sends cookies to every port of a machine,
 * an agent's development server included, so the page also keeps `key`, which only its own origin can read.
 */
export interface Session {
  cookie: string;
  key: string;
}

export async function issueLink(sql: Sql): Promise<{ token: string; expiresAt: Date }> {
  const token = newSecret();
  const { expires_at } = only(
    await sql<{ expires_at: Date }>`
      with expired as (delete from logins where expires_at < now())
      insert into logins values (${hashOf(token)}, 'link', now() + make_interval(secs => ${LINK_SECONDS}))
      returning expires_at`,
  );
  return { token, expiresAt: expires_at };
}

/** Turns a link into a session. One statement, so only one caller wins, whichever bots they ask. */
export async function redeemLink(sql: Sql, token: string, key: string): Promise<Session | undefined> {
  const session = { cookie: newSecret(), key };
  const redeemed = await sql`
    update logins set sha256 = ${idOf(session)}, kind = 'session', expires_at = now() + make_interval(secs => ${SESSION_SECONDS})
    where sha256 = ${hashOf(token)} and kind = 'link' and expires_at > now() returning kind`;
  return redeemed.length > 0 ? session : undefined;
}

export async function isLive(sql: Sql, session: Session): Promise<boolean> {
  const found =
    await sql`select from logins where sha256 = ${idOf(session)} and kind = 'session' and expires_at > now()`;
  return found.length > 0;
}

export async function endSession(sql: Sql, session: Session): Promise<void> {
  await sql`delete from logins where sha256 = ${idOf(session)}`;
}

/** Gives how many sessions were live. */
export async function endAllLogins(sql: Sql): Promise<number> {
  const ended = await sql<{
    live: boolean;
  }>`delete from logins returning kind = 'session' and expires_at > now() as live`;
  return ended.filter(({ live }) => live).length;
}

function idOf({ cookie, key }: Session): string {
  return hashOf(`${cookie} ${key}`);
}

function newSecret(): string {
  return `crewline_page_${randomBytes(24).toString("hex")}`;
}
