/** What a process takes from its environment and `.env`. */
export interface Settings {
  configPath: string;
  home: string;
  host: string;
  port: number;
  /** Where the CLI and daemons find the bot. */
  url: string;
  adminToken: string;
  daemonToken: string;
  /** Unset for the embedded database. */
  databaseUrl?: string;
  /** The Postgres schema that holds this workspace. */
  databaseSchema: string;
  logLevel: string;
  /** The process's variables over those of `.env`. */
  env: Record<string, string | undefined>;
  /** The `.env` file's path, whether or not it exists. */
  envPath: string;
  /** The tokens above, the database password and the platforms' credentials, for redaction. */
  secrets: string[];
}
