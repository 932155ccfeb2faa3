import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createRedactor } from "../../core/redaction.ts";

const SECRET = 'p@ss "word"/+é\\42';
const body = (length) => "Ab3dE6gH9j".repeat(10).slice(0, length);
const base64 = (text) => Buffer.from(text).toString("base64");
const KEY = generateKeyPairSync("ec", { namedCurve: "P-256" })
  .privateKey.export({ type: "pkcs8", format: "pem" })
  .toString()
  .trim();
const TOKENS = [
  `ghs_${body(36)}`,
  `github_pat_${body(60)}`,
  `glpat-${body(20)}`,
  `xoxb-1234-${body(24)}`,
  `lin_api_${body(40)}`,
  `sk-ant-api03-${body(40)}`,
  `sk_live_${body(24)}`,
  `npm_${body(36)}`,
  `AKIA${body(16).toUpperCase()}`,
  `AIza${body(35)}`,
  `MT${body(24)}.${body(6)}.${body(38)}`,
  `eyJ${body(20)}.eyJ${body(30)}.${body(43)}`,
  `crewline_run_${"0f".repeat(24)}`,
];

describe("a known secret", () => {
  const { redact, redactJson } = createRedactor([`${SECRET}\n`, undefined, "true"]);

  test.each([
    SECRET,
    JSON.stringify(SECRET).slice(1, -1),
    encodeURIComponent(SECRET),
    new URLSearchParams({ a: SECRET }).toString().slice(2),
    base64(SECRET),
  ])("is masked as %s", (spelling) => {
    expect(redact(`true <${spelling}>`)).toBe("true <[redacted]>");
  });

  test.each(["u:", "us:", "use:"])("is masked inside the base64 of %sSECRET", (user) => {
    expect(redact(base64(`${user}${SECRET}\n`))).toMatch(/^.{3,6}\[redacted\].{0,6}$/);
  });

  test("is masked in the keys and values of JSON", () => {
    expect(redactJson({ [SECRET]: [SECRET, 1, null] })).toEqual({ "[redacted]": ["[redacted]", 1, null] });
  });

  test("leaves no part behind where it overlaps or contains another", () => {
    const redactor = createRedactor(["abcdefgh", "xxabcdefghyy", "efghijkl"]);
    expect(redactor.redact("1 xxabcdefghyy 2 abcdefghijkl 3")).toBe("1 [redacted] 2 [redacted] 3");
  });

  test("of several lines is masked whole, with CRLF, and line by line", () => {
    const { redact } = createRedactor([`${body(20)}\nzz${body(20)}`]);
    expect(redact(`${body(20)}\r\nzz${body(20)}`)).toBe("[redacted]");
    expect(redact(`2\tzz${body(20)}`)).toBe("2\t[redacted]");
  });
});

describe("a short secret", () => {
  const redactor = createRedactor(["hunter2", "crew", "8080"]);
  const variables = {
    DB_PASSWORD: "sesame",
    PIN_SECRET: "4711",
    MAX_TOKENS: "4096",
    USE_KEY: "true",
    AUTHOR: "Ann Berg",
  };
  redactor.addVariables(Object.entries({ ...variables, CACHE: "redis://:p4ss@db" }));

  test.each(["hunter2", "sesame", "4711", "p4ss"])("%s is masked as a word, also after an escape", (secret) => {
    for (const before of ["", "X=", "\\n", "%3D", "\x1b[1m"])
      expect(redactor.redact(`${before}${secret}.`)).toBe(`${before}[redacted].`);
  });

  test("leaves longer words, switches and values that only might be secret", () => {
    const text = "sesames 14711 xhunter2 true 4096 crew 8080 Ann Berg";
    expect(redactor.redact(text)).toBe(text);
  });
});

describe("an unknown secret", () => {
  const { redact } = createRedactor();

  test.each(TOKENS)("shaped like %s is masked, also after an escape", (token) => {
    expect(redact(`a=${token} \\n${token} \u001b[1m${token}`)).toBe("a=[redacted] \\n[redacted] \u001b[1m[redacted]");
  });

  test.each([
    ["postgres://app:s3cr@t@db:5432/x", "postgres://app:[redacted]@db:5432/x"],
    ["redis://:hunter2@cache", "redis://:[redacted]@cache"],
    [`Authorization: Bearer ${body(32)}`, "Authorization: Bearer [redacted]"],
    [`a\n${KEY}\nb`, "a\n[redacted]\nb"],
    [JSON.stringify({ key: KEY, next: 1 }), '{"key":"[redacted]","next":1}'],
    [KEY.replace(/^/gm, "    12\t"), "    12\t[redacted]"],
    [`${KEY.split("\n", 3).join("\n")}\n(cut)`, "[redacted]\n(cut)"],
  ])("is masked in text %#", (text, masked) => {
    expect(redact(text)).toBe(masked);
  });

  test.each([
    "the task-runner-for-long-builds-v2 and sk-learn-compatible-estimators",
    "https://example.com:8080/a@b, git@github.com:acme/shop.git, ssh://git@host:22/x",
    "postgres://user:password@host and https://u:${TOKEN}@host",
    "Bearer authentication-with-a-long-name, npm_config_registry, xoxb-your-token-here",
    "A key starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
    `commit ${"3f".repeat(20)} sha512-${base64(body(64))}`,
  ])("is not seen in %s", (text) => {
    expect(redact(text)).toBe(text);
  });
});

describe("a stream", () => {
  const redactor = createRedactor([SECRET, "abababab", "babab-abab", "ab-1"]);
  const streamed = (chunks) => {
    const stream = redactor.stream();
    return chunks.map((chunk) => stream.write(chunk)).join("") + stream.end();
  };

  test("passes ordinary text on at once, and holds back the start of a secret", () => {
    const stream = redactor.stream();
    expect(stream.write("Hello, world.")).toBe("Hello, world.");
    expect(stream.write(" Use p@ss")).toBe(" Use ");
    expect(stream.write("port!")).toBe("p@ssport!");
  });

  test("gives the same result as the whole text, wherever it is cut", () => {
    const secrets = [SECRET, base64(SECRET), KEY, "https://u:pw@h", `Bearer ${body(24)}`, ...TOKENS];
    const bits = fc.constantFrom(...secrets, "abab", "ab-1", "1", "-", " ", " ", "\n", "\\n", '"', "ta", "sk-", "😀");
    const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
    fc.assert(
      fc.property(fc.array(bits), sizes, (parts, lengths) => {
        const text = parts.join("");
        const chunks: string[] = [];
        for (let at = 0; at < text.length; at += chunks.at(-1)!.length) {
          chunks.push(text.slice(at, at + lengths[chunks.length % lengths.length]));
        }
        expect(streamed(chunks)).toBe(redactor.redact(text));
        expect(streamed(chunks)).not.toContain(SECRET);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test("takes a huge token in tiny chunks without scanning it for each", () => {
    expect(streamed(["ghp_", ...Array(50_000).fill("a1")])).toBe("[redacted]");
  });
});
