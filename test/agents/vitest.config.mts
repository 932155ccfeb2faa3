import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/daemon/providers/*.slow.test.ts"],
    exclude: ["**/node_modules/**"],
    globalSetup: [],
    testTimeout: 300_000,
  },
});
