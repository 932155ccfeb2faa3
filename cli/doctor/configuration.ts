import { statSync } from "node:fs";
import type { Config } from "../../core/config/schema.ts";
import type { Environment } from "../../core/environment.ts";
import { gitStatusOf, UNTRACK } from "../env-file.ts";
import { demoWarning } from "../first-run/starter.ts";
import { type Finding, failed, ok, warning } from "./finding.ts";

export function checkConfiguration({ configPath }: Environment, problems: string[], config?: Config): Finding[] {
  const findings = problems.map(failed);
  if (!config) return findings;
  const agents = Object.keys(config.agents);
  if (agents.length === 0) findings.push(failed(`${configPath} has no agent. Add one with \`crewline init\`.`));
  if (findings.length === 0) findings.push(ok(`${configPath} is valid. Agents: ${agents.join(", ")}.`));
  const demo = demoWarning(config);
  return demo ? [...findings, warning(demo)] : findings;
}

export async function checkEnvFile(environment: Environment): Promise<Finding[]> {
  const { envPath } = environment;
  const stats = statSync(envPath, { throwIfNoEntry: false });
  if (!stats?.isFile()) return [];
  const status = await gitStatusOf(environment);
  const problems = [
    // A service's own group may read it.
    (stats.mode & 0o007) !== 0 && `Other users can read ${envPath}. Run \`chmod 600 .env\`.`,
    status === "tracked" && UNTRACK,
    status === "exposed" && "Git does not ignore .env, so it could be committed. Add /.env to .gitignore.",
  ].filter((problem) => problem !== false);
  return problems.length > 0 ? problems.map(warning) : [ok(`${envPath} is private.`)];
}
