import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { execa } from "execa";

const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

export type GitRemote = Awaited<ReturnType<typeof startGitRemote>>;

/**
 * A real bare repository, at `path` and over smart HTTP at `url`. With `files: null` it is empty.
 * With `login`, HTTP needs that login; assign to `remote.login` to change it.
 */
export async function startGitRemote(
  options: {
    name?: string;
    branch?: string;
    files?: Record<string, string> | null;
    login?: { username: string; password: string };
  } = {},
) {
  const { name = "acme/shop", branch = "main", files = { "README.md": "# Shop\n" } } = options;
  const root = await realpath(await mkdtemp(join(tmpdir(), "crewline-remote-")));
  const path = join(root, `${name}.git`);
  const run = (args: string[], input?: string) => execa("git", args, { env: GIT_ENV, extendEnv: false, input });
  await run(["init", "--bare", "--template=", "-b", branch, path]);

  const server = createServer((request, response) => {
    const { login } = remote;
    const expected = login && `Basic ${btoa(`${login.username}:${login.password}`)}`;
    if (expected && request.headers.authorization !== expected) {
      response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
      return;
    }
    const served = { method: request.method!, path: request.url!, sentPack: false };
    remote.requests.push(served);
    serve(root, request, response).then((body) => {
      served.sentPack = body.includes("PACK");
    }, response.destroy.bind(response));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const remote = {
    path,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}.git`,
    login: options.login,
    /** Requests that had the right login. `sentPack`: the answer held objects. */
    requests: [] as { method: string; path: string; sentPack: boolean }[],
    /** Runs git in the repository and gives its output. */
    git: async (...args: string[]) => (await run(["-C", path, "-c", "core.quotePath=false", ...args])).stdout,
    /** A person's commit on a branch or full ref. A new one starts from the default branch. Gives its id. */
    async commit(target: string, changed: Record<string, string>, message = "A person's change") {
      const ref = target.startsWith("refs/") ? target : `refs/heads/${target}`;
      const tip = (of: string) => remote.git("for-each-ref", "--format=%(objectname)", of);
      const parent = (await tip(ref)) || (await tip(`refs/heads/${branch}`));
      const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
      await run(
        ["-C", path, "fast-import", "--quiet"],
        `commit ${ref}\ncommitter Pat <pat@example.com> 1700000000 +0000\n${data(message)}` +
          (parent ? `from ${parent}\n` : "") +
          Object.entries(changed)
            .map(([file, text]) => `M 100644 inline ${file}\n${data(text)}`)
            .join(""),
      );
      return tip(ref);
    },
    async stop() {
      server.closeAllConnections();
      server.close();
      await rm(root, { recursive: true, force: true });
    },
  };
  if (files) await remote.commit(branch, files, "Start");
  return remote;
}

async function serve(root: string, request: IncomingMessage, response: ServerResponse) {
  const url = new URL(request.url!, "http://localhost");
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "someone",
      REQUEST_METHOD: request.method,
      PATH_INFO: decodeURIComponent(url.pathname),
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: request.headers["git-protocol"] as string | undefined,
    },
  });
  request.pipe(backend.stdin).on("error", () => {});
  const output = await buffer(backend.stdout);
  const headEnd = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, headEnd).toString().split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  const body = output.subarray(headEnd + 4);
  response.writeHead(Number.parseInt(Status, 10), headers).end(body);
  return body;
}
