import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { PACKAGE_ROOT } from "../../core/package.ts";

interface Manifest {
  oauth_config: { scopes: { bot: string[] } };
}

/** The Slack app as Crewline wants it. */
export function readManifest(): Manifest {
  return parse(readFileSync(join(PACKAGE_ROOT, "deploy/slack-app-manifest.yaml"), "utf8"));
}
