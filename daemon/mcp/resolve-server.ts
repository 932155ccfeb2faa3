import type { RemoteMcpServer } from "../../core/config/mcp.ts";

/** Replaces each `${VAR}` in a value, or throws. */
export type Resolve = (value: string) => string;

export function resolveValues(values: Record<string, string>, resolve: Resolve): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, resolve(value)]));
}

/** The server as it is reached, and its secrets: its variables' values, and headers that are named like a login. */
export function resolveServer(
  written: RemoteMcpServer,
  resolve: Resolve,
): { server: RemoteMcpServer; secrets: string[] } {
  const server = { ...written, url: resolve(written.url), headers: resolveValues(written.headers, resolve) };
  const variables = [written.url, ...Object.values(written.headers)].flatMap(
    (value) => value.match(/\$\{\w+\}/g) ?? [],
  );
  const logins = Object.entries(server.headers)
    .filter(([name]) => /auth|token|key|secret|cookie/i.test(name))
    .map(([, value]) => value.replace(/^(?:Bearer|Basic|Token) +/i, ""));
  return { server, secrets: [...variables.map(resolve), ...logins] };
}
