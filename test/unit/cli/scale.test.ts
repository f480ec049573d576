import * as crypto from "node:crypto";
import { expect, test, vi } from "vitest";
import { configMap, times, workload } from "../../../bench/inputs.mjs";
import { stamp } from "../../../src/index.js";

vi.mock("node:crypto", { spy: true });

test("a source of many keys takes as many hashes for 200 readers as for one", () => {
  const hashesFor = (readers) => {
    vi.clearAllMocks();
    stamp(
      configMap(
        "c",
        times(100, (index) => `key-${index}: x`),
      ) + times(readers, (index) => workload(`app-${index}`, "c")).join(""),
    );
    return crypto.hash.mock.calls.length + crypto.createHash.mock.calls.length;
  };
  expect([hashesFor(1), hashesFor(200)]).toEqual([101, 101]);
});
