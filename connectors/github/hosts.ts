/** Where one GitHub lives. */
export interface Hosts {
  /** The REST API's root, without a final slash. */
  api: string;
  /** The origin of its pages and git remotes. */
  web: string;
  /** Run by GitHub, as opposed to an Enterprise Server. */
  cloud: boolean;
}

export function hostsOf(apiUrl = "https://api.github.com"): Hosts {
  const { origin, pathname, hostname } = new URL(apiUrl);
  const cloudHost = /^(?:api\.)?(github\.com|[\w-]+\.ghe\.com)$/.exec(hostname)?.[1];
  if (cloudHost) return { api: `https://api.${cloudHost}`, web: `https://${cloudHost}`, cloud: true };
  // A server with subdomain isolation may be given by its `api.` name.
  return { api: origin + pathname.replace(/\/+$/, ""), web: origin.replace("://api.", "://"), cloud: false };
}
