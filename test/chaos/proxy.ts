import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export type TcpProxy = Awaited<ReturnType<typeof startProxy>>;

/** Passes loopback connections on to these loopback ports in turn, and breaks them when told to. */
export async function startProxy(...ports: number[]) {
  const links = new Set<{ ends: Socket[]; lost: boolean }>();
  let turn = 0;
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: ports[turn++ % ports.length], host: "127.0.0.1", noDelay: true });
    const link = { ends: [near, far], lost: false };
    links.add(link);
    for (const [from, to] of [link.ends, link.ends.toReversed()]) {
      from.on("data", (chunk) => link.lost || to.write(chunk)).on("error", () => {});
      from.on("close", () => {
        if (!link.lost) to.destroySoon();
        if (to.destroyed) links.delete(link);
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;

  function cut() {
    for (const { ends } of links) for (const end of ends) end.destroy();
  }
  return {
    /** The same address, by way of this proxy. */
    via: (url: string) => Object.assign(new URL(url), { port }).href,
    cut,
    /** The connections that are open now carry nothing more, and neither end ever hears that the other has gone. */
    halfOpen() {
      for (const link of links) link.lost = true;
    },
    close() {
      server.close();
      cut();
    },
  };
}

export const portOf = (url: string) => Number(new URL(url).port);
