// Inputs on which the fuzzer once caught a fast path disagreeing with the full parser.
import { expect, test } from "vitest";
import { peek } from "../../../src/core/documents/peek.js";
import { quickParse } from "../../../src/core/documents/quick-parse.js";
import { split } from "../../../src/core/documents/split.js";

test("the quick parser leaves a flow key that goes on in the next line to the full parser", () => {
  expect(quickParse('{\n null\n "apiVersion": "v1"\n}\n')).toBeUndefined();
});

test.each([
  ["null", "ConfigMap"],
  ["v1", "yes"],
])("a glance does not take apiVersion %s and kind %s for text", (apiVersion, kind) => {
  const glance = (text) => peek(split({ name: "in.yaml", text })[0]);
  expect(glance("apiVersion: v1\nkind: ConfigMap\n")).toMatchObject({ kind: "ConfigMap" });
  expect(glance(`apiVersion: ${apiVersion}\nkind: ${kind}\n`)).toBeUndefined();
});
