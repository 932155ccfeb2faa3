import { unescape as percentDecode } from "node:querystring";
import { z } from "zod";
import { DEFAULT_HOST, DEFAULT_PORT, findBotUrl } from "./bot-url.ts";
import { ownDatabaseUrl } from "./database-url.ts";
import { CREDENTIAL_VARIABLES, type Environment, readEnvironment } from "./environment.ts";
import { UserError } from "./errors.ts";
import { ensureHome, ensureToken, readHomeFile } from "./home.ts";
import { suggest } from "./suggest.ts";

/** What a process takes from its environment and `.env`. */
export interface Settings extends Environment {
  host: string;
  port: number;
  /** Where a daemon finds the bot. Read it for each connection: a bot on port 0 moves when it restarts. */
  readonly url: string;
  adminToken: string;
  daemonToken: string;
  /** Opens `/metrics` and nothing else. */
  metricsToken?: string;
  /** Unset for the embedded database. */
  databaseUrl?: string;
  /** Only the `DATABASE_URL` of `.env` names the database, and many applications read that. */
  databaseMayBeOthers?: boolean;
  /** The Postgres schema that holds this workspace. */
  databaseSchema: string;
  logLevel: string;
  /** The tokens above, the database password and the platforms' credentials, for redaction. */
  secrets: string[];
}

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "silent"] as const;
const PREFIX = "CREWLINE_";
const PORT_RULE = "must be a number from 0 to 65535";
const POSTGRES_URL = /^postgres(?:ql)?:\/\//i;
const DATABASE_RULE = "must look like postgres://user:password@host/database";

const tokenSchema = z.string().regex(/^[!-~]{8,}$/, "must be at least 8 ASCII characters, with no spaces");

const variablesSchema = z.object({
  CREWLINE_HOST: z
    .union([z.hostname(), z.ipv6()], "must be a host name or an address, with no port, such as 0.0.0.0")
    .default(DEFAULT_HOST),
  CREWLINE_PORT: z.coerce
    .number(PORT_RULE)
    .int(PORT_RULE)
    .min(0, PORT_RULE)
    .max(65535, PORT_RULE)
    .default(DEFAULT_PORT),
  CREWLINE_URL: z.url({ protocol: /^https?$/, error: "must look like http://127.0.0.1:7420" }).optional(),
  CREWLINE_ADMIN_TOKEN: tokenSchema.optional(),
  CREWLINE_DAEMON_TOKEN: tokenSchema.optional(),
  CREWLINE_METRICS_TOKEN: tokenSchema.optional(),
  DATABASE_URL: z
    .string()
    .regex(POSTGRES_URL, `${DATABASE_RULE}. If it is another application's, set CREWLINE_DATABASE_URL=embedded`)
    .optional(),
  CREWLINE_DATABASE_URL: z
    .string()
    .refine((url) => POSTGRES_URL.test(url) || /^embedded$/i.test(url), `${DATABASE_RULE}, or be "embedded"`)
    .optional(),
  CREWLINE_DATABASE_SCHEMA: z
    .string()
    .regex(/^(?!pg_)[a-z_][a-z0-9_]{0,39}$/, "must be up to 40 lower-case letters, digits and _, such as crewline")
    .default("crewline"),
  CREWLINE_LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(LOG_LEVELS, `must be one of ${LOG_LEVELS.join(", ")}`))
    .default("info"),
});

/** Checks the settings, makes the home, and generates into it the tokens that are unset. */
export function loadSettings(environment: Environment = readEnvironment()): Settings {
  const variables = checkVariables(environment);
  ensureHome(environment.home);
  return settingsOf(environment, variables, ensureToken);
}

/** As `loadSettings`, but it writes nothing. A token that has not been generated yet is empty. */
export function peekSettings(environment: Environment): Settings {
  return settingsOf(environment, checkVariables(environment), (home, name) => readHomeFile(home, name) ?? "");
}

function settingsOf(
  environment: Environment,
  variables: z.output<typeof variablesSchema>,
  tokenInHome: typeof ensureToken,
): Settings {
  const adminToken = variables.CREWLINE_ADMIN_TOKEN ?? tokenInHome(environment.home, "admin-token");
  const daemonToken = variables.CREWLINE_DAEMON_TOKEN ?? tokenInHome(environment.home, "daemon-token");
  const credentials = [...CREDENTIAL_VARIABLES, "CREWLINE_METRICS_TOKEN"].flatMap(
    (name) => environment.env[name] ?? [],
  );
  const databaseUrl = [variables.CREWLINE_DATABASE_URL, variables.DATABASE_URL].find((url) =>
    POSTGRES_URL.test(url ?? ""),
  );
  return {
    ...environment,
    host: variables.CREWLINE_HOST,
    port: variables.CREWLINE_PORT,
    get url(): string {
      return findBotUrl(environment, "daemon-token");
    },
    adminToken,
    daemonToken,
    metricsToken: variables.CREWLINE_METRICS_TOKEN,
    databaseUrl,
    databaseMayBeOthers:
      variables.DATABASE_URL !== undefined &&
      environment.fromDotenv.includes("DATABASE_URL") &&
      !environment.env.CREWLINE_DATABASE_SCHEMA,
    databaseSchema: variables.CREWLINE_DATABASE_SCHEMA,
    logLevel: variables.CREWLINE_LOG_LEVEL,
    secrets: [adminToken, daemonToken, ...passwordsIn(databaseUrl), ...credentials].filter(Boolean),
  };
}

/** Reports every wrong variable at once, and never its value. */
export function checkVariables(environment: Environment): z.output<typeof variablesSchema> {
  const { env, envPath } = environment;
  const DATABASE_URL = env.CREWLINE_DATABASE_URL ? undefined : ownDatabaseUrl(environment);
  const result = variablesSchema.safeParse({ ...env, DATABASE_URL });
  const wrong = result.error?.issues.map((issue) => `${String(issue.path[0])} ${issue.message}.`) ?? [];
  const problems = [...wrong, ...Object.keys(env).flatMap(misspelling)];
  if (result.success && problems.length === 0) return result.data;
  throw new UserError(`${[...new Set(problems)].join("\n")}\nCheck the environment and ${envPath}.`);
}

/** A slip in a setting's name would otherwise leave its default in force, unnoticed. */
function misspelling(name: string): string[] {
  const known = [...Object.keys(variablesSchema.shape), "CREWLINE_HOME", "CREWLINE_CONFIG"];
  if (!name.startsWith(PREFIX) || known.includes(name)) return [];
  const endings = known.flatMap((variable) => (variable.startsWith(PREFIX) ? variable.slice(PREFIX.length) : []));
  const meant = suggest(name.slice(PREFIX.length), endings);
  return meant ? [`${name} is not a setting. Did you mean ${PREFIX}${meant}?`] : [];
}

/** As written and as decoded. `URL` would refuse the form that names a Unix socket and no host. */
function passwordsIn(databaseUrl = ""): string[] {
  const written = [/\/\/[^:/]*:([^/]*)@/, /[?&]password=([^&]*)/].flatMap((form) => form.exec(databaseUrl)?.[1] ?? []);
  return written.flatMap((password) => [password, percentDecode(password)]);
}
