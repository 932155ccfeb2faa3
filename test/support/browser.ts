import { chromium } from "playwright-core";
import which from "which";

const program = which.sync("chromium", { nothrow: true });

export const hasChromium = program !== null;

export function launchChromium() {
  return chromium.launch({ executablePath: program!, args: ["--disable-gpu", "--disable-quic"] });
}
