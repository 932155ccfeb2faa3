import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import { type ConnectorContext, REQUEST_TIMEOUT_MS } from "../connector.ts";
import { kindOfStatus } from "../http-status.ts";
import { PlatformError } from "../platform-error.ts";

const SCOPES = "read,write,app:mentionable,app:assignable";

const tokenSchema = z.object({ access_token: z.string() });

export interface Login {
  /** An app is a user of its own and has agent sessions. An API key acts as its owner. */
  isApp: boolean;
  /** The variables to check when Linear refuses it. */
  variables: string;
  /** Calls `send` with the Authorization header; again, with a new token, if an app's has lapsed. */
  authorized<Result>(send: (authorization: string) => Promise<Result>): Promise<Result>;
}

export function createLogin(origin: string, context: ConnectorContext): Login {
  const [key, id, secret] = ["LINEAR_API_KEY", "LINEAR_CLIENT_ID", "LINEAR_CLIENT_SECRET"].map(
    (name) => context.env[name],
  );
  if (id && secret) return appLogin(() => requestToken(origin, { client_id: id, client_secret: secret }, context));
  if (id || secret) throw new UserError("Set both LINEAR_CLIENT_ID and LINEAR_CLIENT_SECRET, or neither.");
  if (!key) throw new UserError("Linear needs LINEAR_API_KEY, or LINEAR_CLIENT_ID and LINEAR_CLIENT_SECRET.");
  return { isApp: false, variables: "LINEAR_API_KEY", authorized: (send) => send(key) };
}

function appLogin(request: () => Promise<string>): Login {
  let shared: Promise<string> | undefined;

  function token(): Promise<string> {
    shared ??= request().catch((error: unknown) => {
      shared = undefined;
      throw error;
    });
    return shared;
  }

  return {
    isApp: true,
    variables: "LINEAR_CLIENT_ID and LINEAR_CLIENT_SECRET",
    async authorized(send) {
      const used = token();
      const authorization = await used;
      try {
        return await send(authorization);
      } catch (error) {
        if (!(error instanceof PlatformError && error.kind === "auth")) throw error;
        // Requests that fail together share one renewal.
        if (shared === used) shared = undefined;
        return send(await token());
      }
    },
  };
}

async function requestToken(origin: string, app: Record<string, string>, context: ConnectorContext): Promise<string> {
  const response = await fetch(`${origin}/oauth/token`, {
    method: "POST",
    body: new URLSearchParams({ grant_type: "client_credentials", scope: SCOPES, ...app }),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  if (!response.ok) {
    const kind = kindOfStatus(response.status);
    const message = `Linear gave no token: ${response.status} ${(await response.text()).slice(0, 200)}`;
    throw new PlatformError(kind === "refused" ? "auth" : kind, message);
  }
  const { access_token: token } = tokenSchema.parse(await response.json());
  context.addSecret(token);
  return `Bearer ${token}`;
}
