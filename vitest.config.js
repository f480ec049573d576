import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const shared = {
  // Only a guard against a hang: no test passes or fails by its speed.
  testTimeout: 180_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 90_000, interval: 50 }, requireAssertions: true },
};

export default defineConfig({
  test: {
    globalSetup: ["scripts/bundle-for-tests.mjs"],
    projects: [
      {
        test: {
          ...shared,
          name: "unit",
          include: ["test/unit/**/*.test.ts"],
          // Vitest would leave one core idle, which is half of a small machine.
          maxWorkers: availableParallelism(),
        },
      },
      {
        test: {
          ...shared,
          name: "e2e",
          include: ["test/e2e/**/*.test.ts"],
          globalSetup: ["scripts/install-tools.mjs"],
          sequence: { groupOrder: 1 },
          env: { ROLLSTAMP_E2E: "1" },
        },
      },
    ],
  },
});
