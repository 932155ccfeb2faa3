import type { WebSocket } from "ws";
import { UserError } from "../../core/errors.ts";
import { VERSION } from "../../core/package.ts";
import {
  botMethods,
  type daemonMethods,
  HEARTBEAT_MS,
  type Host,
  PROTOCOL_VERSION,
  reportSchema,
} from "../../core/protocol/methods.ts";
import { connectPeer, type Handlers } from "../../core/protocol/peer.ts";
import type { RunApi } from "../api/app.ts";
import type { Bot } from "../bot.ts";
import { own } from "../names.ts";
import { claimFor } from "../runs/claim.ts";
import { serves } from "./capacity.ts";
import { hearFrom } from "./liveness.ts";
import { runHandlers } from "./run-handlers.ts";
import { hostOfToken } from "./tokens.ts";

const TOKEN_REVOKED = 4401;

interface SessionOptions {
  workspace: string;
  runApi: RunApi;
  /** Set when the daemon came with a token of its own. */
  own?: { hostName: string; token: string };
}

/** Serves one daemon's connection, and pushes to it what concerns it. */
export function serveDaemon(bot: Bot, socket: WebSocket, options: SessionOptions): void {
  const { events } = bot.db.signals;
  let host: Host | undefined;
  const held = new Set<string>();
  /** The active runs that the last heartbeat lacked, each with when that was first so. */
  let missing = new Map<string, number>();
  let claiming = 0;
  // A half-open connection would otherwise stay for ever.
  const silence = setTimeout(() => socket.terminate(), 20 * HEARTBEAT_MS);

  const greeted = (): Host => {
    if (!host) throw new Error("The daemon has not said hello.");
    return host;
  };

  async function hear(report: { host: Host; runs: string[] }, justConnected: boolean): Promise<{ cancel: string[] }> {
    const heardAt = Date.now();
    silence.refresh();
    await checkToken();
    // A host with its own token cannot pass for another.
    const name = options.own?.hostName;
    host = name
      ? { ...report.host, name, id: `${name}/${report.host.id}` }
      : { ...report.host, id: report.host.id.replaceAll("/", "") };
    for (const run of report.runs) held.add(run);
    // A claim may cross a heartbeat on the way, so it is lost only if a second one, sent well after it, lacks it too.
    const missedBefore = missing;
    const missedNow = new Map<string, number>();
    missing = missedNow;
    const isLost = (run: string): boolean => {
      // A daemon that has hung up meanwhile may have claimed it over its next connection.
      if (socket.readyState !== socket.OPEN) return false;
      if (justConnected) return true;
      if (claiming > 0) return false;
      missedNow.set(run, missedBefore.get(run) ?? Date.now());
      return heardAt - (missedBefore.get(run) ?? heardAt) >= HEARTBEAT_MS / 2;
    };
    return { cancel: await hearFrom(bot, host, report.runs, isLost) };
  }

  async function checkToken(): Promise<void> {
    if (!options.own || (await hostOfToken(bot, options.own.token))) return;
    socket.close(TOKEN_REVOKED, "This host's token was revoked.");
    throw new UserError("This host's token was revoked.");
  }

  const handlers: Handlers<typeof botMethods> = {
    ...runHandlers(bot, greeted, options.runApi, (run) => held.delete(run)),
    async hello(report) {
      if (report.protocol !== PROTOCOL_VERSION) {
        const older = report.protocol < PROTOCOL_VERSION ? "daemon" : "bot";
        throw new UserError(`The bot (Crewline ${VERSION}) and this daemon cannot talk. Upgrade the ${older}.`);
      }
      const answer = await hear(reportSchema.parse(report), true);
      bot.log.info({ host: greeted().name }, "a host is connected");
      return { workspace: options.workspace, ...answer };
    },
    heartbeat: (report) => hear(report, false),
    async claim({ slots }) {
      const claimant = greeted();
      claiming++;
      const claims = await claimFor(bot, claimant, slots).finally(() => claiming--);
      for (const claim of claims) held.add(claim.run);
      return claims;
    },
  };
  const peer = connectPeer<typeof botMethods, typeof daemonMethods>(socket, botMethods, handlers, bot.log);

  function onWork(agentName: string): void {
    const agent = own(bot.config.current.agents, agentName);
    if (host && (!agent || serves(host, agent))) peer.call("work", {}).catch(() => {});
  }
  function onCancel(run: string): void {
    if (held.delete(run)) peer.call("cancel", { run }).catch(() => {});
  }
  function onAttend(run: string): void {
    if (held.has(run)) peer.call("attend", { run }).catch(() => {});
  }
  function onRevoked(name: string): void {
    if (name === options.own?.hostName) checkToken().catch(() => {});
  }

  events.on("work", onWork).on("cancel", onCancel).on("attend", onAttend).on("revoked", onRevoked);
  socket.on("error", (error) => bot.log.debug({ err: error }, "a daemon's connection failed"));
  socket.on("close", () => {
    clearTimeout(silence);
    events.off("work", onWork).off("cancel", onCancel).off("attend", onAttend).off("revoked", onRevoked);
  });
}
