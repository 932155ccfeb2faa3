import { messageOf } from "../../../core/errors.ts";
import { request } from "./bot-client.ts";
import { type Child, h, link, withCode } from "./dom.ts";
import { watchOverview } from "./overview.ts";
import { watchRun } from "./run.ts";

const main = document.querySelector("main") as HTMLElement;
const logOut = document.querySelector("#log-out") as HTMLElement;
let leaving = new AbortController();

logOut.onclick = () => request("DELETE", "session").then(route, fail);
addEventListener("hashchange", route);
route();

/** Shows the view that the fragment names. */
function route(): void {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { login, ...place } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  document.title = "Crewline";
  logOut.hidden = false;
  main.replaceChildren();
  if (login) offerLogin(login, place);
  else {
    const watching = place.run ? watchRun(main, place.run, place, signal) : watchOverview(main, signal);
    watching.catch((error) => signal.aborted || fail(error));
  }
}

/** It takes a click, because some link previews run scripts. */
function offerLogin(token: string, place: Record<string, string>): void {
  const button = h("button", "primary", "Log in");
  button.onclick = () => {
    button.disabled = true;
    request("POST", "session", { body: JSON.stringify({ token }) }).then(
      () => location.replace(`#${new URLSearchParams(place)}`),
      fail,
    );
  };
  showNotice(h("h1", "", "Watch your crew"), h("p", "", "This link logs one browser in, to read only."), button);
  button.focus();
}

function fail(error: unknown): void {
  leaving.abort();
  showNotice(h("p", "", ...withCode(messageOf(error))), location.hash !== "" && link({}, "", "Go to the overview"));
}

function showNotice(...children: Child[]): void {
  logOut.hidden = true;
  main.replaceChildren(h("section", "card notice", ...children));
}
