import { isValidSlackRequest } from "@slack/bolt";
import { z } from "zod";
import type { Logger } from "../../core/log.ts";
import type { Receive } from "./pushes.ts";

/** Answers Slack's events (JSON), commands (a form) and clicks (JSON in a form), all at one address. */
export async function answerWebhook(
  request: Request,
  { secret, receive, log }: { secret: string; receive: Receive; log: Logger },
): Promise<Response> {
  const raw = await request.text();
  const headers = {
    "x-slack-signature": request.headers.get("x-slack-signature") ?? "",
    "x-slack-request-timestamp": Number(request.headers.get("x-slack-request-timestamp")),
  };
  if (!isValidSlackRequest({ signingSecret: secret, body: raw, headers })) {
    const error = "The request's signature is wrong or too old. Check SLACK_SIGNING_SECRET and this machine's clock.";
    log.warn(error);
    return Response.json({ error }, { status: 401 });
  }

  const body = parseBody(raw);
  if (!body) return Response.json({ error: "The body is not one of Slack's payloads." }, { status: 400 });
  if (body.type === "url_verification") return Response.json({ challenge: body.challenge });
  try {
    const answer = await receive(body);
    return answer ? Response.json(answer) : new Response();
  } catch (error) {
    log.warn({ err: error }, "could not store an event; Slack will send it again");
    return Response.json({ error: "The event could not be stored." }, { status: 503 });
  }
}

function parseBody(raw: string): Record<string, unknown> | undefined {
  try {
    const form = raw.trimStart().startsWith("{") ? { payload: raw } : Object.fromEntries(new URLSearchParams(raw));
    return z.looseObject({}).parse(form.payload ? JSON.parse(form.payload) : form);
  } catch {
    return undefined;
  }
}
