import type { Claim } from "../../core/protocol/claim.ts";
import type { Bot } from "../link/link.ts";
import { renderBrief } from "../prompts/brief.ts";
import type { Provider } from "../providers/provider.ts";
import type { Injector } from "../workdirs/injector.ts";
import type { Workspace } from "../workspace.ts";

interface AgentFiles extends Pick<Claim, "agent" | "project" | "context"> {
  provider: Provider;
  files: Injector;
  workspace: Workspace;
  call: Bot["call"];
}

/** Installs the skills and the brief, which depend on no run, and gives the brief. */
export async function installAgentFiles(input: AgentFiles): Promise<string> {
  const { agent, project, context, provider, files, workspace, call } = input;
  const download = async (hash: string): Promise<string> => (await call("skill.get", { hash })).bundle;
  const names = await files.skills(
    provider.skillFolder,
    agent.skills.map((skill) => ({
      ...skill,
      load: (name) => workspace.skills.files({ ...skill, name }, download),
    })),
  );
  const { under, path } = provider.skillFolder;
  const skills = agent.skills.map(({ name, description }, index) => {
    const installed = names[index] ?? name;
    return { name: installed, description, path: `${under === "home" ? "~/" : ""}${path}/${installed}/SKILL.md` };
  });
  const rules = project && (await workspace.workdirs.agentRules(project));
  const brief = renderBrief({ agent, project, context, rules, skills });
  files.brief(provider.briefFile, brief);
  return brief;
}
