import type { Connector, ConnectorContext } from "../../connectors/connector.ts";
import type { PostFault } from "../support/http-server.ts";

/** A platform on a loopback server, as its users see it. The contract suite and the end-to-end tests drive it. */
export interface LoopbackPlatform {
  /** The value for `connectors.PLATFORM` in the configuration, and the variables that go with it. */
  config: Record<string, unknown>;
  env: Record<string, string>;
  /** The variable that a wrong token is reported by. */
  tokenVariable: string;
  createConnector(context: ConnectorContext): Connector;

  /**
   * Starts a thread with a message that mentions the bot, followed by `text`; `agoMs` backdates it.
   * Like the methods below, it does not wait for the bot to take the push.
   */
  mention(
    text: string,
    options?: { by?: "member" | "outsider"; agoMs?: number },
  ): Promise<{ thread: string; commentId: string }>;
  /** Adds a comment to a thread; with `mention`, the bot's mention goes first. */
  comment(thread: string, text: string, options?: { by?: "member" | "outsider"; mention?: boolean }): Promise<string>;
  edit(thread: string, commentId: string, text: string, options?: { mention?: boolean }): Promise<void>;
  remove(thread: string, commentId: string): Promise<void>;
  /** Adds a member's comment that carries a file. Gives its id. */
  attach?(thread: string, file: { name: string; content: Uint8Array }): Promise<string>;
  /** Trackers: opens an issue and assigns it to the bot, or labels it `agent:NAME`. Gives its ref. */
  assign?(issue: { title: string; body?: string; name?: string; by?: "member" | "outsider" }): Promise<string>;

  /** What the bot has posted in a thread, oldest first, as it reads now. */
  posts(thread: string): { id: string; text: string }[];
  /** Whether the bot has reacted to that comment, or else to the thread. */
  acknowledged(thread: string, commentId?: string): boolean;
  /** Whether this posted text would notify anyone. */
  pings(text: string): boolean;

  /** Whether the bot has told the platform that it got the push of this comment. */
  confirmed?(thread: string, commentId: string): boolean;

  /** Spoils the bot's next post. */
  failNextPost(fault: PostFault): void;
  /** Makes one of the bot's posts an outsider's, key and all, as if they had pasted it. */
  disown(thread: string, postId: string): void;
  /** From now on every login is refused, as after a token is revoked. */
  revokeToken(): void;
  /** While off, nothing is pushed by socket or webhook, so only a sweep finds what is said. */
  setPush(on: boolean): void;
  /** Where the platform pushes by webhook: hands each signed request to `deliver`. */
  sendWebhooksTo?(deliver: (request: Request) => Promise<Response>): void;
  close(): Promise<void>;
}
