import { expect, test } from "vitest";
import { findRepo, repoIdentity, sameRepo } from "../../core/repo-urls.ts";

test.each([
  "https://github.com/acme/shop",
  " HTTPS://www.GitHub.com:443/Acme/Shop.git/ ",
  "https://someone@github.com/acme/shop#readme",
  "git+https://github.com/acme/shop.git",
  "git://github.com/acme/shop",
  "git@github.com:acme/shop.git",
  "github.com:/acme/shop",
  "ssh://git@github.com:22/acme/shop",
])("%s is the same repository as its other spellings", (url) => {
  expect(repoIdentity(url)).toBe("github.com/acme/shop");
});

test.each(["/srv/my shop", "/srv/x/../my shop/", "/srv/my shop/.git", "file:///srv/my%20shop"])(
  "%s is a local repository",
  (url) => expect(repoIdentity(url)).toBe("/srv/my shop"),
);

test.each(["", "shop", "./shop", "--upload-pack=x", "ext::sh -c x", "-oProxy@host:a/b", "ssh://-o/x", "https://host/"])(
  "%j is not a repository",
  (url) => expect(repoIdentity(url)).toBeUndefined(),
);

test("other hosts, web ports and owners are other repositories", () => {
  expect(sameRepo("https://github.com/acme/shop", "https://gitlab.com/acme/shop")).toBe(false);
  expect(sameRepo("http://127.0.0.1:1/shop", "http://127.0.0.1:2/shop")).toBe(false);
  expect(sameRepo("https://github.com/acme/shop", "https://github.com/acme2/shop")).toBe(false);
  expect(sameRepo("nonsense", "nonsense")).toBe(false);
});

test("a short name picks a repository only when it fits one", () => {
  const repos = ["git@github.com:acme/shop.git", "https://github.com/other/shop", "/srv/docs.git"];
  expect(findRepo(repos, "https://github.com/acme/shop")).toBe(repos[0]);
  expect(findRepo(repos, "github.com/acme/shop")).toBe(repos[0]);
  expect(findRepo(repos, "Other/Shop")).toBe(repos[1]);
  expect(findRepo(repos, "docs")).toBe(repos[2]);
  for (const unclear of ["shop", "hop", "", "https://evil.example/acme/shop"]) {
    expect(findRepo(repos, unclear)).toBeUndefined();
  }
});
