import type { Connector, ConnectorContext } from "../../connectors/connector.ts";

/** A platform on a loopback server, as its users see it. The contract suite and the end-to-end tests drive it. */
export interface LoopbackPlatform {
  /** The value for `connectors.PLATFORM` in the configuration, and the variables that go with it. */
  config: Record<string, unknown>;
  env: Record<string, string>;
  /** The variable that a wrong token is reported by. */
  tokenVariable: string;
  createConnector(context: ConnectorContext): Connector;

  /** Starts a thread with a message that mentions the bot, followed by `text`. */
  mention(text: string, options?: { by?: "member" | "outsider" }): Promise<{ thread: string; commentId: string }>;
  /** Adds a comment to a thread; with `mention`, the bot's mention goes first. */
  comment(thread: string, text: string, options?: { by?: "member" | "outsider"; mention?: boolean }): Promise<string>;
  edit(thread: string, commentId: string, text: string, options?: { mention?: boolean }): Promise<void>;
  remove(thread: string, commentId: string): Promise<void>;
  /** Trackers: opens an issue and assigns it to the bot, or labels it `agent:NAME`. Gives its ref. */
  assign?(issue: { title: string; body?: string; name?: string; by?: "member" | "outsider" }): Promise<string>;

  /** What the bot has posted in a thread, oldest first, as it reads now. */
  posts(thread: string): { id: string; text: string }[];
  /** Whether the bot has reacted to that comment, or else to the thread. */
  acknowledged(thread: string, commentId?: string): boolean;
  /** Whether this posted text would notify anyone. */
  pings(text: string): boolean;

  /** Spoils the bot's next post. `drop` stores it and closes the connection; `hang` stores it and never answers. */
  failNextPost(fault: "rate_limit" | "server_error" | "drop" | "hang" | "refuse"): void;
  /** While off, nothing is pushed by socket or webhook, so only a sweep finds what is said. */
  setPush(on: boolean): void;
  close(): Promise<void>;
}
