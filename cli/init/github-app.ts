import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { html } from "hono/html";
import { z } from "zod";
import { toPlatformError } from "../../connectors/github/errors.ts";
import type { Hosts } from "../../connectors/github/hosts.ts";
import { createOctokit } from "../../connectors/github/octokit.ts";
import { PERMISSIONS } from "../../connectors/github/permissions.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { withProgress } from "../progress.ts";
import type { Setup } from "./setup.ts";

/** How long a person gets for each step in the browser. */
export const PATIENCE_MS: number = 30 * 60_000;

const MAX_NAME = 34;
const EVENTS = [
  ...["issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment"],
  ...["check_run", "status", "push"],
];
/** An Enterprise Server that lacks one would refuse the whole manifest. Sweeps find these changes too. */
const NEWER_EVENTS = ["sub_issues", "issue_dependencies"];

const createdSchema = z.object({
  id: z.number(),
  pem: z.string(),
  html_url: z.url({ protocol: /^https?$/ }),
  webhook_secret: z.string().nullish(),
});

/**
 * GitHub's manifest flow: a page on this machine posts the manifest, the person confirms it, and GitHub sends the
 * browser back with a code that is worth the App's key. The key is given only once, so it is saved at once.
 */
export async function createApp(setup: Setup, hosts: Hosts, repo: string): Promise<{ installUrl: string }> {
  const { asker, options } = setup;
  const [owner = ""] = repo.split("/");
  const settings = (await isOrganization(setup, hosts, owner)) ? `organizations/${owner}/settings` : "settings";
  // Fails now if `.env` cannot take the key.
  await setup.save({});

  const state = randomUUID();
  const app = new Hono();
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const origin = `http://127.0.0.1:${port}`;
  const manifest = { ...manifestFor(hosts, repo, options.publicUrl), redirect_url: `${origin}/created` };
  app.get(`/${state}`, (context) =>
    context.html(formPage(`${hosts.web}/${settings}/apps/new?state=${state}`, manifest)),
  );

  const created = new Promise<{ installUrl: string }>((resolve, reject) => {
    const late = new UserError("No App was created within 30 minutes. Run `crewline init` again.");
    setTimeout(() => reject(late), PATIENCE_MS).unref();
    app.get("/created", async (context) => {
      const { code, state: given } = context.req.query();
      if (given !== state || !code) return context.text("This is not the answer that crewline init waits for.", 400);
      context.header("connection", "close");
      try {
        const installUrl = await redeem(setup, hosts, code);
        resolve({ installUrl });
        return context.redirect(installUrl);
      } catch (error) {
        reject(error);
        return context.text(messageOf(error), 502);
      }
    });
  });

  try {
    asker.tell(`Open this link, and confirm the App. Over SSH, first forward its port: -L ${port}:127.0.0.1:${port}`);
    await asker.visit(`${origin}/${state}`);
    return await withProgress("Waiting for GitHub", created);
  } finally {
    server.close();
    // A browser opens spare connections, which would keep this process alive.
    setTimeout(() => server.closeAllConnections(), 1000).unref();
  }
}

export function manifestFor(hosts: Hosts, repo: string, publicUrl?: string): object {
  return {
    name: `crewline-${repo.split("/")[0]}`.slice(0, MAX_NAME),
    description: "Coding agents as teammates",
    url: `${hosts.web}/${repo}`,
    public: false,
    default_permissions: Object.fromEntries(Object.entries(PERMISSIONS).map(([name, { level }]) => [name, level])),
    // GitHub takes events only together with a public address. Without one, Crewline polls.
    ...(publicUrl && {
      hook_attributes: { url: `${publicUrl.replace(/\/+$/, "")}/webhooks/github` },
      default_events: hosts.cloud ? [...EVENTS, ...NEWER_EVENTS] : EVENTS,
    }),
  };
}

/** A private App can be installed only on the account that owns it. */
async function isOrganization({ asker }: Setup, hosts: Hosts, owner: string): Promise<boolean> {
  return createOctokit(hosts)
    .request(`GET /users/${owner}`)
    .then(
      ({ data }) => data.type === "Organization",
      () => asker.confirm(`Is ${owner} an organization?`, true),
    );
}

async function redeem({ options, save }: Setup, hosts: Hosts, code: string): Promise<string> {
  const { data } = await createOctokit(hosts)
    .request("POST /app-manifests/{code}/conversions", { code })
    .catch((error: unknown) => {
      const fix = "If the App exists, generate a key in its settings, and run `crewline init` again.";
      throw new UserError(`${toPlatformError(error).message}. ${fix}`);
    });
  const { id, pem, html_url, webhook_secret } = createdSchema.parse(data);
  await save({
    GITHUB_APP_ID: String(id),
    GITHUB_PRIVATE_KEY: pem.trim(),
    // With this set, Crewline counts on webhooks and polls less often.
    ...(options.publicUrl && webhook_secret && { GITHUB_WEBHOOK_SECRET: webhook_secret }),
  });
  return `${html_url}/installations/new`;
}

function formPage(action: string, manifest: object): ReturnType<typeof html> {
  return html`<!doctype html>
    <title>Create Crewline's GitHub App</title>
    <form method="post" action="${action}">
      <input type="hidden" name="manifest" value="${JSON.stringify(manifest)}" />
      <button>Continue to GitHub</button>
    </form>
    <script>document.forms[0].submit()</script>`;
}
