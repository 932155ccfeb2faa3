import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import ipaddr from "ipaddr.js";
import { Agent, fetch, type RequestInit } from "undici";

const MAX_RESPONSE_BYTES = 32 * 2 ** 20;

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");

/** A tool may be silent for long. Each request has its own time limit. */
const OPTIONS = { maxResponseSize: MAX_RESPONSE_BYTES, headersTimeout: 0, bodyTimeout: 0 };
const internalAgent = new Agent(OPTIONS);
const publicAgent = new Agent({ ...OPTIONS, connect: { lookup: lookupPublic as LookupFunction } });

/** Reaches only public addresses and takes no redirect, unless the server is internal. */
export function upstreamFetch(internal: boolean): FetchLike {
  return async (url, init) => {
    // An address in the URL is never looked up.
    const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
    if (!internal && isIP(host) && !isPublicAddress(host)) throw notPublic(host);
    const response = await fetch(url, {
      ...(init as RequestInit),
      dispatcher: internal ? internalAgent : publicAgent,
      // The SDK follows a redirect that is handed back to it only within the origin, so headers go nowhere else.
      redirect: internal ? "manual" : "error",
    }).catch((error: Error) => {
      throw error.cause instanceof Error && error.cause.message ? error.cause : error;
    });
    return response as unknown as Response;
  };
}

/** False for private, loopback, link-local, multicast and reserved ranges, and for IPv6 forms that wrap them. */
export function isPublicAddress(text: string): boolean {
  if (!isIP(text) || text.includes("%")) return false;
  const address = ipaddr.process(text);
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6));
}

/** The socket connects to the addresses that were checked, so a name cannot change in between. */
function lookupPublic(...[host, options, callback]: Parameters<LookupFunction>): void {
  lookup(host, options, (error, found, family) => {
    if (error) return callback(error, found, family);
    const addresses = typeof found === "string" ? [found] : found.map(({ address }) => address);
    callback(addresses.every(isPublicAddress) ? null : notPublic(host), found, family);
  });
}

function notPublic(host: string): Error {
  return new Error(`${host} is not a public address. If the server is your own, mark it internal: true`);
}
