/** Where one GitHub lives. */
export interface Hosts {
  /** The REST API's root, without a final slash. */
  api: string;
  /** The origin of its pages and git remotes. */
  web: string;
  /** The root of the host that takes files. */
  uploads: string;
  /** Run by GitHub, as opposed to an Enterprise Server. */
  cloud: boolean;
}

export function hostsOf(apiUrl = "https://api.github.com"): Hosts {
  const { origin, pathname, hostname } = new URL(apiUrl);
  const cloudHost = /^(?:api\.)?(github\.com|[\w-]+\.ghe\.com)$/.exec(hostname)?.[1];
  if (cloudHost)
    return {
      api: `https://api.${cloudHost}`,
      web: `https://${cloudHost}`,
      uploads: `https://uploads.${cloudHost}`,
      cloud: true,
    };
  // A server with subdomain isolation may be given by its `api.` name.
  const web = origin.replace("://api.", "://");
  return { api: origin + pathname.replace(/\/+$/, ""), web, uploads: `${web}/api/uploads`, cloud: false };
}
