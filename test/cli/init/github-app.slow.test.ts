import { expect, test } from "vitest";
import { startGitHub } from "../../connectors/github/loopback-github.ts";
import { hasChromium, launchChromium } from "../../support/browser.ts";
import { closing, createDirectory } from "./directory.ts";

test.runIf(hasChromium)("a GitHub App is created in a browser, and is used once it is installed", async () => {
  const github = await closing(startGitHub({ login: "app" }));
  const directory = createDirectory({ remote: `${github.url}/Acme/Shop.git` });
  const browser = await closing(launchChromium());
  let manifest: any;
  let installed = false;
  github.intercept((c): any => {
    const { path } = c.req;
    if (path === "/api/v3/users/acme") return c.json({ type: "Organization" });
    if (path === "/organizations/acme/settings/apps/new")
      return c.req.parseBody().then((form) => {
        manifest = JSON.parse(String(form.manifest));
        return c.html(`<a href="${manifest.redirect_url}?code=c0de&state=${c.req.query("state")}">Create</a>`);
      });
    if (path === "/api/v3/app-manifests/c0de/conversions") {
      const { GITHUB_APP_ID: id, GITHUB_PRIVATE_KEY: pem, GITHUB_WEBHOOK_SECRET: webhook_secret } = github.env;
      return c.json({ id: Number(id), pem, webhook_secret, html_url: `${github.url}/apps/crewline` }, 201);
    }
    if (path === "/apps/crewline/installations/new") return c.html('<a href="/installed">Install</a>');
    installed ||= path === "/installed";
    return path.endsWith("/installation") && !installed ? c.notFound() : undefined;
  });
  async function clickThrough(url: string) {
    expect((await fetch(new URL("/created?code=c0de&state=stale", url))).status).toBe(400);
    const page = await browser.newPage();
    await page.goto(url, { waitUntil: "commit" });
    await page.getByText("Create", { exact: true }).click();
    await page.getByText("Install").waitFor();
    expect(directory.saved().GITHUB_APP_ID).toBe(github.env.GITHUB_APP_ID);
    await page.getByText("Install").click();
  }

  const options = { githubApp: true, publicUrl: "https://crew.example.com", apiUrl: { github: github.config.api_url } };
  const { accounts } = await directory.init(options, { asker: { visit: clickThrough } });

  expect(accounts).toEqual({ github: "crewline[bot]" });
  expect(manifest).toMatchObject({
    public: false,
    hook_attributes: { url: "https://crew.example.com/webhooks/github" },
  });
  expect(manifest.default_permissions).toEqual(github.logins.permissions);
  expect(directory.saved()).toEqual({ ...github.env, GITHUB_PRIVATE_KEY: github.env.GITHUB_PRIVATE_KEY!.trim() });
  expect(directory.config().projects.shop!.tracker).toBe("github:acme/shop");
});
