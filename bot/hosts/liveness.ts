import { HEARTBEAT_MS, type Host } from "../../core/protocol/methods.ts";
import type { Run } from "../../queue/rows.ts";
import { json } from "../../queue/sql.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { failRun, requeueUnreceived } from "../runs/fail.ts";

/**
 * Notes that a host is alive, and squares its runs with the database's: those it has lost are retried, and those
 * that are no longer its own are given back, for it to kill.
 */
export async function hearFrom(
  bot: Bot,
  host: Host,
  held: string[],
  isLost: (run: string) => boolean,
): Promise<string[]> {
  const { sql, signals } = bot.db;
  const [before] = await sql<{ changed: boolean }>`
    with heard as (
      insert into hosts (id, info) values (${host.id}, ${json(host)})
      on conflict (id) do update set info = excluded.info, online = true, missed = 0, heard_at = now()
    )
    select info <> ${json(host)}::jsonb or not online as changed from hosts where id = ${host.id}`;
  if (before?.changed !== false) signals.send([["work", ""]]);

  const active = await sql<Run>`
    select * from runs
    where host = ${host.id} and state in ('dispatched', 'waiting_local_directory', 'running')`;
  for (const run of active.filter(({ id }) => !held.includes(id) && isLost(id))) {
    const message = `The daemon on ${host.name} was restarted during the run.`;
    await inTransaction(bot, (tx) =>
      run.state === "dispatched" ? requeueUnreceived(tx, run) : failRun(tx, run, { kind: "daemon_restarted", message }),
    );
  }
  return held.filter((id) => !active.some((run) => run.id === id));
}

/** Called every second. Counts that second against each silent host, once however many bots there are. */
export async function sweepHosts(bot: Bot): Promise<void> {
  const allowed = Math.max(1, Math.ceil((bot.config.current.limits.host_silence - HEARTBEAT_MS) / 1000));
  const swept = await bot.db.sql<{ online: boolean }>`
    update hosts set missed = missed + 1, swept_at = now(), online = missed < ${allowed}
    where online and heard_at < now() - make_interval(secs => ${HEARTBEAT_MS / 1000})
      and swept_at < now() - interval '0.9 seconds'
    returning online`;
  if (swept.some(({ online }) => !online)) bot.db.signals.send([["work", ""]]);

  const orphans = await bot.db.sql<Run & { host_name: string }>`
    select runs.*, hosts.info ->> 'name' as host_name from hosts join runs on runs.host = hosts.id
    where not online and state in ('dispatched', 'waiting_local_directory', 'running')`;
  for (const run of orphans) {
    const message = `Its host, ${run.host_name}, went offline during the run.`;
    await inTransaction(bot, (tx) => failRun(tx, run, { kind: "host_offline", message }));
  }
}
