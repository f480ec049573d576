// Each folder holds one fault of an earlier release, and a `check` script that says what is right.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, run, tool } from "../../support/run.js";

// The `slow-` cases compare times, so they are rows of the benchmark.
const CASES = ["faults", "producers"].flatMap((kind) =>
  readdirSync(join(ROOT, "fixtures", kind))
    .filter((name) => !name.startsWith("slow-"))
    .map((name) => `${kind}/${name}`),
);

test.each(CASES)("%s", async (name) => {
  const script = 'PATH="$PATH:$(dirname "$1")" bash "$2" "$3"';
  const args = [tool("python3", "preCommit"), join(ROOT, "fixtures/run"), join(ROOT, "fixtures", name)];
  expect((await run("bash", ["-c", script, "-", ...args])).stdout).toBe("1 passed, 0 failed\n");
});
