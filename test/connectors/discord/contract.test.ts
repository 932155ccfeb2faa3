import { connectorContract } from "../contract.ts";
import { startDiscord } from "./loopback.ts";

// The gateway's events are not confirmed.
connectorContract("Discord", startDiscord, { without: ["confirmation"] });
