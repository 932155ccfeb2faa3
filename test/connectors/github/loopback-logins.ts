import { generateKeyPairSync, type KeyPairKeyObjectResult, randomBytes, verify } from "node:crypto";
import type { Hono } from "hono";
import type { LoopbackContext } from "../../support/http-server.ts";

const APP_ID = "4242";
const APP_SLUG = "crewline";

let keys: KeyPairKeyObjectResult | undefined;

interface Grant {
  token: string;
  /** An installation's token works only for its owner's repositories. */
  owner?: string;
  scope?: { repositories?: string[]; permissions?: Record<string, string> };
}

/** A machine user's token, or an App that is installed once for each owner. */
export function createLogins(kind: "token" | "app", owners: string[]) {
  const newToken = () => `loopback-${randomBytes(12).toString("hex")}`;
  let grants: Grant[] = kind === "token" ? [{ token: newToken() }] : [];
  let revoked = false;
  if (kind === "app") keys ??= generateKeyPairSync("rsa", { modulusLength: 2048 });
  const pem = kind === "app" ? keys!.privateKey.export({ type: "pkcs1", format: "pem" }).toString() : "";
  const credentialOf = (c: LoopbackContext) => c.req.header("authorization")?.split(" ")[1] ?? "";
  const refuse = (c: LoopbackContext) => c.json({ message: "Bad credentials" }, 401);

  function isApp(c: LoopbackContext) {
    const [header, claims, signature] = credentialOf(c).split(".");
    if (kind !== "app" || revoked || !signature) return false;
    const signed = Buffer.from(`${header}.${claims}`);
    const { iss } = JSON.parse(Buffer.from(claims!, "base64url").toString());
    return String(iss) === APP_ID && verify("sha256", signed, keys!.publicKey, Buffer.from(signature, "base64url"));
  }

  const logins = {
    account: kind === "app" ? `${APP_SLUG}[bot]` : "Crewline-Bot",
    handle: kind === "app" ? APP_SLUG : "crewline-bot",
    env: (kind === "app"
      ? { GITHUB_APP_ID: APP_ID, GITHUB_PRIVATE_KEY: pem }
      : { GITHUB_TOKEN: grants[0]!.token }) as Record<string, string>,
    /** The App's, on every installation. */
    permissions: {
      ...{ metadata: "read", issues: "write", pull_requests: "write", contents: "write" },
      ...{ checks: "read", statuses: "read", actions: "read" },
    } as Record<string, string>,
    grantOf: (token: string) => grants.find((grant) => grant.token === token),
    grantFor: (c: LoopbackContext) => logins.grantOf(credentialOf(c)),
    /** Every token given out so far stops working. An App can get new ones. */
    expireTokens() {
      grants = [];
    },
    revoke() {
      revoked = true;
      grants = [];
    },

    /** Adds the routes that take the App's own key, and makes all later ones need a token. */
    guard(api: Hono<any>) {
      api.get("/app", (c) => (isApp(c) ? c.json({ slug: APP_SLUG }) : refuse(c)));
      api.get("/repos/:owner/:name/installation", (c) => {
        if (!isApp(c)) return refuse(c);
        const index = owners.indexOf(c.req.param("owner"));
        return index < 0 ? c.notFound() : c.json({ id: index + 1, permissions: logins.permissions });
      });
      api.post("/app/installations/:id/access_tokens", async (c) => {
        if (!isApp(c)) return refuse(c);
        const grant = { token: newToken(), owner: owners[Number(c.req.param("id")) - 1], scope: await c.req.json() };
        grants.push(grant);
        return c.json({ token: grant.token, expires_at: new Date(Date.now() + 3_600_000).toISOString() }, 201);
      });
      api.use(async (c, next) => (logins.grantFor(c) ? next() : refuse(c)));
      api.use("/repos/:owner/*", async (c, next) => {
        const { owner } = logins.grantFor(c)!;
        return !owner || owner === c.req.param("owner") ? next() : c.notFound();
      });
      api.get("/user", (c) => c.json({ login: logins.account }));
    },
  };
  return logins;
}
