// That these shapes come out right, with no work repeated. The benchmark shows their time.
import * as crypto from "node:crypto";
import { expect, test, vi } from "vitest";
import { configMap, CORNERS, times, workload } from "../../../bench/inputs.mjs";
import { stamp } from "../../../src/index.js";
import { expectedStamp } from "../../support/manifests.js";
import { folder, ok, rollstamp } from "../../support/run.js";

vi.mock("node:crypto", { spy: true });

const keys = (count) => Object.fromEntries(times(count, (index) => [`key-${index}`, `value ${index}`]));

test.each([
  ["one source of 1,000 keys, 5,000 readers", 5000, keys(1000)],
  ["a List of 10,000 items", 10_000, keys(1)],
  ["a source with 10,000 keys", 1, keys(10_000)],
  ["a 1 MiB value on one line", 1, { "key-0": `${"a b ".repeat(2 ** 18)}c` }],
  ["10,000 files", 10_000, keys(1)],
])("%s", async (shape, readers, data) => {
  const stdout = await ok(rollstamp(["."], { cwd: folder(CORNERS[shape](1)) }));
  expect(stdout.split(`configmap.rollstamp/shared: ${expectedStamp(data)}\n`).length - 1).toBe(readers);
});

test("one source takes as many hashes for 5,000 readers as for one", () => {
  const hashesFor = (readers) => {
    vi.clearAllMocks();
    stamp(configMap("c", ["a: x", "b: z"]) + times(readers, (index) => workload(`app-${index}`, "c")).join(""));
    return crypto.hash.mock.calls.length + crypto.createHash.mock.calls.length;
  };
  expect([hashesFor(1), hashesFor(5000)]).toEqual([3, 3]);
});
