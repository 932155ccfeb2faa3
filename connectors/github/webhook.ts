import { Webhooks } from "@octokit/webhooks";
import { z } from "zod";
import type { ConnectorContext } from "../connector.ts";
import type { ConnectorEvent } from "../events.ts";
import type { Repo } from "./ids.ts";
import { repositorySchema } from "./payloads.ts";
import { pullHints } from "./pull-watch.ts";
import type { Site } from "./site.ts";
import { webhookEvents } from "./webhook-events.ts";

const BAD_SIGNATURE = "The signature does not match. Give GitHub's webhook the secret in GITHUB_WEBHOOK_SECRET.";

const envelopeSchema = z.looseObject({ repository: repositorySchema.nullish() });

/** Answers GitHub only once every event in the delivery is stored. */
export function createWebhook(
  { secret, repos, site }: { secret: string; repos: Repo[]; site: () => Promise<Site> },
  context: ConnectorContext,
): (request: Request) => Promise<Response> {
  const { emit, log } = context;
  const webhooks = new Webhooks({ secret });

  async function receive(request: Request): Promise<Response> {
    const signature = request.headers.get("x-hub-signature-256");
    const body = signature && (await request.text());
    if (!body || !(await webhooks.verify(body, signature))) {
      log.warn(`refused a GitHub webhook. ${BAD_SIGNATURE}`);
      return new Response(BAD_SIGNATURE, { status: 401 });
    }
    const { scopeOf } = await site();
    const name = request.headers.get("x-github-event") ?? "";
    let payload: z.infer<typeof envelopeSchema>;
    let events: ConnectorEvent[] = [];
    try {
      payload = envelopeSchema.parse(JSON.parse(jsonOf(request, body)));
      if (!payload.repository || !repos.includes(payload.repository.full_name)) return new Response("ok");
      events = webhookEvents(scopeOf(payload.repository), name, payload);
    } catch (error) {
      log.warn({ err: error }, "could not read a GitHub webhook");
      return new Response("This is not a GitHub event that Crewline can read.", { status: 400 });
    }
    for (const event of events) await emit(event);
    for (const hint of await pullHints(context, payload.repository.full_name, name, payload)) await emit(hint);
    return new Response("ok");
  }

  return (request) =>
    receive(request).catch((error) => {
      log.warn({ err: error }, "could not store a GitHub webhook; the next sweep will look for it");
      return new Response("The event could not be stored.", { status: 503 });
    });
}

/** A repository's webhook sends a form unless it is set to JSON. */
function jsonOf(request: Request, body: string): string {
  const isForm = request.headers.get("content-type")?.startsWith("application/x-www-form-urlencoded");
  return isForm ? (new URLSearchParams(body).get("payload") ?? "") : body;
}
