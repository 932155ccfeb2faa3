import { type Command, InvalidArgumentError } from "commander";
import { PROVIDER_NAMES } from "../../core/providers.ts";
import { EXIT } from "../exit-codes.ts";
import { examples } from "../help.ts";
import type { InitOptions } from "../init/setup.ts";
import { parseChoice, parseList } from "../input.ts";
import { flushOutput, print, printResult, wantsJson } from "../output.ts";
import { withProgress } from "../progress.ts";

const PLATFORMS = ["slack", "discord", "linear", "github"];
/** The other two providers need a `command`. */
const AGENT_CLIS = PROVIDER_NAMES.filter((name) => name !== "acp" && name !== "command");

export function setupCommands(program: Command): void {
  program.addHelpText(
    "after",
    examples("crewline init", "crewline start", 'crewline send --wait "coder: why is the build red?"'),
  );
  program.commandsGroup("Set up:");
  program
    .command("init")
    .summary("set up agents, a repository and platforms")
    .description(
      "Set up agents, a repository and platforms, in crewline.yaml and .env. It only adds, so run it again to add more. " +
        "A flag answers its question. Tokens are asked for, or taken from the environment.",
    )
    .option("-y, --yes", "ask nothing, as without a terminal")
    .option("--provider <names>", "the agent CLIs to use, the default one first", parseChoices(AGENT_CLIS))
    .option("--repo <url>", "the repository to work on (default: the git remote)")
    .option("--no-repo", "add no repository")
    .option("--budget <amount>", "what all agents may use in a day: dollars, '5M tokens' or none")
    .option("--connect <platforms>", `any of ${PLATFORMS.join(", ")}`, parseChoices(PLATFORMS))
    .option("--github-app", "create a GitHub App, in a browser")
    .option("--public-url <url>", "create it with webhooks, for a bot at this address", parseUrl)
    .option("--linear-team <key>", "the Linear team to serve")
    .option("--discord-role <id>", "a Discord role to trust")
    .option("--api-url <platform=url>", "a platform's own server, as for GitHub Enterprise", parseApiUrl)
    .option("--no-browser", "only print links")
    .addHelpText(
      "after",
      examples(
        "crewline init",
        "crewline init --connect slack",
        "GITHUB_TOKEN=… crewline init --yes --provider claude,codex --repo acme/shop --connect github",
      ),
    )
    .action(runInit);
  program
    .command("doctor")
    .description("check everything that a run needs, and say how to fix what fails")
    .addHelpText(
      "after",
      examples("crewline doctor", "crewline doctor --json | jq '.checks[] | select(.status != \"ok\")'"),
    )
    .action(async (_options: object, command: Command) => {
      const healthy = await (await import("../doctor/report.ts")).runDoctor(wantsJson(command));
      await flushOutput();
      // A platform's SDK can leave a timer behind.
      process.exit(healthy ? EXIT.ok : EXIT.failed);
    });
  program
    .command("check")
    .description("check the configuration, its skills and the settings, without starting anything")
    .argument("[file]", "the configuration (default: CREWLINE_CONFIG, or crewline.yaml)")
    .addHelpText("after", examples("crewline check", "crewline check staging.yaml --json"))
    .action(async (file: string | undefined, _options: object, command: Command) => {
      const { checkWorkspace, formatChecked } = await import("../check.ts");
      await printResult(command, await withProgress("Checking", checkWorkspace(file)), formatChecked);
    });
  program
    .command("schema")
    .description("print the configuration's JSON Schema, for editors")
    .addHelpText("after", examples("crewline schema > crewline.schema.json"))
    .action(async () => print(JSON.stringify((await import("../json-schema.ts")).configJsonSchema(), null, 2)));
}

async function runInit(options: InitOptions & { yes?: boolean; browser: boolean }, command: Command): Promise<void> {
  const { init, formatInit } = await import("../init/init.ts");
  const environment = (await import("../../core/environment.ts")).readEnvironment();
  const asks = !options.yes && !wantsJson(command) && process.stdin.isTTY && process.stdout.isTTY;
  const asker = asks
    ? (await import("../init/terminal-asker.ts")).terminalAsker(options)
    : (await import("../init/asker.ts")).scriptedAsker;
  const result = await init(options, asker, environment);
  if (asks) print("");
  await printResult(command, result, formatInit);
}

function parseChoices(choices: readonly string[]): (text: string, earlier?: string[]) => string[] {
  return (text, earlier) => parseList(text, earlier).map(parseChoice(choices));
}

function parseUrl(text: string): string {
  if (!/^https?:\/\//i.test(text.trim()) || !URL.canParse(text))
    throw new InvalidArgumentError("Give a URL, such as https://crew.example.com.");
  return text.trim();
}

function parseApiUrl(text: string, earlier: object = {}): object {
  const [, platform, url] = /^([^=]*)=(.*)$/.exec(text) ?? [];
  if (!platform || !url) throw new InvalidArgumentError("Write it like github=https://git.example.com/api/v3.");
  return { ...earlier, [parseChoice(PLATFORMS)(platform)]: parseUrl(url) };
}
