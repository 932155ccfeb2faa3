import { defineConfig } from "vitest/config";
import base from "../vitest.config.ts";
import agents from "./agents/vitest.config.mts";

/** Every slow test that `npm run test:agents` does not run. */
export default defineConfig({
  test: {
    ...base.test,
    include: ["test/**/*.slow.test.ts"],
    exclude: ["**/node_modules/**", ...(agents.test?.include ?? [])],
    testTimeout: 600_000,
    maxWorkers: 2,
  },
});
