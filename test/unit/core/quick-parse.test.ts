// The quick parser may give up on any text, so the tests that compare it with the full parser would pass if it took none.
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { app, definition } from "../../../bench/inputs.mjs";
import { fullParse } from "../../../src/core/documents/full-parse.js";
import { peek } from "../../../src/core/documents/peek.js";
import { quickParse } from "../../../src/core/documents/quick-parse.js";
import { split, textOf } from "../../../src/core/documents/split.js";
import { read, ROOT } from "../../support/run.js";

test.each([
  ["nested maps and lists", "a:\n  b:\n  - c: 1\n    d: [2]\n  -\n    - e\n"],
  ["comments and blank lines", "# top\n\na: 1 # one\n\n  # deep\nb:\n"],
  ["quoted text", `"a b": 'it''s'\nc: "x\\ty\n  z"\n`],
  ["text with colons and hashes", "image: example.com:5000/app:1\nurl: http://a/#b\n"],
  ["folded plain text", "description: one\n  two\n\n  three\nnext: 1\n"],
  ["text blocks", "a: |\n  x\n  \ty\nb: >-\n  z\n"],
  ["flow collections", "a: {b: [1, 'x', {c: d}], e: {}}\nf: [\n  g, # note\n]\n"],
  ["a lone dash", "command: [kubectl, apply, -f, -]\n"],
  [
    "anchors, aliases and merges",
    "a: &a\n  b: &b 1\nc: *b\nd:\n  <<: *a\ne: [&f {g: 1}, *f]\nh:\n- &i\n  j: 1\n- *i\n",
  ],
  ["other scripts", "größe: 大\n"],
])("the quick parser takes %s", (_, text) => {
  expect(quickParse(text)).toEqual(fullParse(text));
});

test("the quick parser and the peek take every document of ordinary manifests", () => {
  const files = ["flux", "argo"].flatMap((name) =>
    readdirSync(`${ROOT}/fixtures/${name}`, { recursive: true })
      .filter((path) => path.endsWith(".yaml") && !path.includes("templates"))
      .map((path) => read(ROOT, "fixtures", name, path)),
  );
  const documents = [read(ROOT, "examples/shop.yaml"), app(1), definition(1, 3), ...files]
    .flatMap((text) => split({ name: "", text }))
    .filter((document) => /^apiVersion: [^]*^kind: /m.test(textOf(document)));
  expect(documents.length).toBeGreaterThan(30);
  expect(documents.filter((each) => !quickParse(textOf(each)) || !peek(each)).map(textOf)).toEqual([]);
});
