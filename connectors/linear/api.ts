import { LinearClient } from "@linear/sdk";
import type { z } from "zod";
import { REQUEST_TIMEOUT_MS } from "../connector.ts";
import { toPlatformError } from "./errors.ts";
import type { Login } from "./login.ts";
import type { Page } from "./shapes.ts";

/** A GraphQL document and the shape of its answer. */
export interface Operation<Result> {
  document: string;
  result: z.ZodType<Result>;
}

type Variables = Record<string, unknown>;

export interface Api {
  request<Result>(operation: Operation<Result>, variables?: Variables): Promise<Result>;
  /** Follows an operation that takes `$after` and names its list `page`, until it has `limit` nodes. */
  all<Node>(operation: Operation<{ page: Page<Node> }>, variables?: Variables, limit?: number): Promise<Node[]>;
}

export function createApi(origin: string, login: Login): Api {
  const api: Api = {
    async request({ document, result }, variables) {
      try {
        return result.parse(await login.authorized((header) => send(origin, header, document, variables)));
      } catch (error) {
        throw toPlatformError(error);
      }
    },

    async all(operation, variables, limit = Number.POSITIVE_INFINITY) {
      const nodes = [];
      let after: string | null | undefined;
      do {
        const { page } = await api.request(operation, { ...variables, after });
        nodes.push(...page.nodes);
        after = page.pageInfo.hasNextPage ? page.pageInfo.endCursor : undefined;
      } while (after && nodes.length < limit);
      return nodes.slice(0, limit);
    },
  };
  return api;
}

async function send(origin: string, authorization: string, document: string, variables?: Variables): Promise<unknown> {
  // The SDK takes a signal only for a whole client, and sends `apiKey` as the header unchanged.
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const { client } = new LinearClient({ apiUrl: `${origin}/graphql`, apiKey: authorization, signal });
  try {
    return (await client.rawRequest(document, variables)).data;
  } catch (error) {
    throw toPlatformError(error);
  }
}
