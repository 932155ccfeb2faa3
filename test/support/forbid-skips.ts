import type { Reporter } from "vitest/node";

/** CI installs every program that tests need, so a skip there means that something went untested. */
export const forbidSkips: Reporter = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    for (const test of skipped) console.error(`Skipped in CI: ${test.fullName}`);
    if (skipped.length > 0) process.exitCode = 1;
  },
};
