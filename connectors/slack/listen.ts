import { sweepUntilAborted } from "../sweep.ts";
import { createCatchUp } from "./catch-up.ts";
import { readCredentials, type Slack } from "./login.ts";
import type { Receive } from "./pushes.ts";
import { holdSocket } from "./socket.ts";

/** Holds the socket, if there is an app token, and sweeps at the start, after each reconnect and on a timer. */
export async function listen(slack: Slack, receive: Receive, signal: AbortSignal, onReady: () => void): Promise<void> {
  const { appToken } = readCredentials(slack.context);
  let round = new AbortController();
  let socket: Promise<void> | undefined;
  // Sweeping once the socket is open leaves no gap between the two. If it will not open, sweeps alone serve.
  if (appToken)
    await new Promise<void>((attempted) => {
      const onAttempt = (connected: boolean): void => {
        if (connected) round.abort();
        attempted();
      };
      socket = holdSocket(slack, { appToken, receive, signal, onAttempt }).finally(attempted);
    });
  onReady();

  const sweep = createCatchUp(slack, signal);
  signal.addEventListener("abort", () => round.abort());
  while (!signal.aborted) {
    round = new AbortController();
    await sweepUntilAborted(sweep, { intervalMs: slack.config.poll, signal: round.signal, log: slack.context.log });
  }
  await socket;
}
