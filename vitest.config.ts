import { defineConfig } from "vitest/config";
import { forbidSkips } from "./test/support/forbid-skips.ts";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**", "**/*.slow.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    isolate: false,
    setupFiles: "test/support/fresh-modules.ts",
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 45_000, interval: 25 } },
    maxWorkers: 3,
    reporters: process.env.CI ? ["default", forbidSkips] : ["default"],
  },
});
