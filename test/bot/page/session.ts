import type { Page } from "playwright-core";
import type { DrivenBot } from "../driven-bot.ts";

export async function newLink(bot: DrivenBot, run?: string): Promise<string> {
  return bot.url() + (await bot.api("POST", "/api/logins", { run })).path;
}

/** Uses a link as the page's script does. */
export async function redeem(link: string, more: Record<string, string> = {}) {
  const token = new URLSearchParams(new URL(link).hash.slice(1)).get("login");
  const key = { "crewline-key": "a-browser" };
  const body = JSON.stringify({ token });
  const response = await fetch(new URL("session", link), { method: "POST", headers: { ...key, ...more }, body });
  const setCookie = response.headers.get("set-cookie") ?? "";
  return { status: response.status, setCookie, headers: { ...key, cookie: setCookie.split(";")[0]! } };
}

export async function logIn(page: Page, link: string) {
  await page.goto(link);
  await page.getByRole("button", { name: "Log in" }).click();
  await page.locator(".columns .card").first().waitFor();
}
