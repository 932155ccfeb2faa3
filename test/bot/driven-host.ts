import { once } from "node:events";
import { vi } from "vitest";
import { WebSocket } from "ws";
import { createLogger } from "../../core/log.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import { type botMethods, daemonMethods, type Host, PROTOCOL_VERSION } from "../../core/protocol/methods.ts";
import { connectPeer } from "../../core/protocol/peer.ts";
import type { Failure } from "../../core/protocol/run-events.ts";
import { createRedactor } from "../../core/redaction.ts";

export const log = createLogger(process.env.TEST_LOG ?? "error", createRedactor());

/** A host that a test plays, over the real protocol. */
export async function connectHost(url: () => string, token: string, given: Partial<Host>) {
  const providers = [{ name: "claude" }, { name: "codex" }];
  const info: Host = {
    id: given.name ?? "one",
    name: "one",
    labels: [],
    providers,
    slots: 1000,
    draining: false,
    ...given,
  };
  const held = new Set<string>();
  const untaken: Claim[] = [];
  const cancelled: string[] = [];
  const report = () => ({ host: info, runs: [...held] });
  const forget = (runs: string[]) => {
    for (const run of runs) held.delete(run);
    cancelled.push(...runs);
    return null;
  };

  async function dial() {
    const socket = new WebSocket(`${url().replace("http", "ws")}/daemon`, {
      headers: { authorization: `Bearer ${token}` },
    });
    await once(socket, "open");
    const work = async () => {
      host.nudges++;
      return null;
    };
    const attend = async ({ run }: { run: string }) => {
      host.attended.push(run);
      return null;
    };
    const handlers = { work, attend, cancel: async ({ run }: { run: string }) => forget([run]) };
    const peer = connectPeer<typeof daemonMethods, typeof botMethods>(socket, daemonMethods, handlers, log);
    forget((await peer.call("hello", { ...report(), protocol: PROTOCOL_VERSION })).cancel);
    const beat = setInterval(() => peer.call("heartbeat", report()).catch(() => {}), 1000);
    socket.on("close", () => clearInterval(beat));
    return { socket, peer };
  }

  let link: Awaited<ReturnType<typeof dial>>;
  const host = {
    info,
    held,
    cancelled,
    nudges: 0,
    /** The runs that the bot has had news for. */
    attended: [] as string[],
    socket: () => link.socket,
    call: ((name, params) => link.peer.call(name, params)) as (typeof link)["peer"]["call"],
    /** Everything that can be claimed now, up to `slots`, in claim order. */
    async claim(slots = 1000) {
      const claims: Claim[] = [];
      while (claims.length < slots) {
        const batch = await host.call("claim", { slots: slots - claims.length });
        if (batch.length === 0) break;
        for (const claim of batch) held.add(claim.run);
        claims.push(...batch);
      }
      return claims;
    },
    /** Waits for that agent's next run in a thread, and starts it. */
    async take(thread: string, agent: string) {
      const claim = await vi.waitFor(
        async () => {
          untaken.push(...(await host.claim()));
          const index = untaken.findIndex(
            (one) => held.has(one.run) && one.thread.ref === thread && one.agent.name === agent,
          );
          if (index < 0) throw new Error(`No run of ${agent} came in ${thread}.`);
          return untaken.splice(index, 1)[0]!;
        },
        { timeout: 45_000, interval: 25 },
      );
      await host.call("run.update", {
        run: claim.run,
        state: "running",
        environment: claim.environment ?? `env-${claim.run}`,
      });
      return claim;
    },
    async finish({ run }: Claim, text: string) {
      await host.call("run.finish", { run, outcome: { state: "completed", text } });
      held.delete(run);
    },
    async fail({ run, session }: Claim, kind: Failure["kind"], more: Partial<Failure> = {}) {
      const failure = { kind, message: `It went wrong (${kind}).`, ...more };
      await host.call("run.finish", { run, outcome: { state: "failed", failure, resumed: session !== undefined } });
      held.delete(run);
    },
    /** Takes that agent's next run and answers it. */
    async answer(thread: string, agent: string, text: string) {
      const claim = await host.take(thread, agent);
      await host.finish(claim, text);
      return claim;
    },
    /** Calls the API as the run's agent, and throws unless it answers 2xx. */
    async api({ run }: Claim, method: string, path: string, body?: unknown): Promise<any> {
      const response = await host.call("run.api", { run, method, path, body });
      if (response.status >= 300) throw new Error(`${response.status} ${JSON.stringify(response.body)}`);
      return response.body;
    },
    disconnect: () => link.socket.terminate(),
    async reconnect() {
      link.socket.terminate();
      link = await dial();
    },
  };
  link = await dial();
  return host;
}
