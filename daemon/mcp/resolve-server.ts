import type { RemoteMcpServer } from "../../core/config/mcp.ts";

/** Replaces each `${VAR}` in a value, or throws. */
export type Resolve = (value: string) => string;

export function resolveValues(values: Record<string, string>, resolve: Resolve): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, resolve(value)]));
}

export interface ResolvedServer {
  server: RemoteMcpServer;
  /** The values of its variables. */
  variables: string[];
  /** The values of headers that are named like a login. */
  logins: string[];
}

export function resolveServer(written: RemoteMcpServer, resolve: Resolve): ResolvedServer {
  const server = { ...written, url: resolve(written.url), headers: resolveValues(written.headers, resolve) };
  const variables = [written.url, ...Object.values(written.headers)]
    .flatMap((value) => value.match(/(?<!\$)\$\{\w+\}/g) ?? [])
    .map((variable) => resolve(variable));
  const logins = Object.entries(server.headers)
    .filter(([name]) => /auth|token|key|secret|cookie/i.test(name))
    .map(([, value]) => value.replace(/^(?:Bearer|Basic|Token) +/i, ""));
  return { server, variables, logins };
}
