import fc from "fast-check";
import { expect, test } from "vitest";
import { evaluate } from "../../../src/core/documents/evaluate.js";
import { fullParse } from "../../../src/core/documents/full-parse.js";
import { split, textOf } from "../../../src/core/documents/split.js";
import { stamp } from "../../../src/index.js";
import { mangled, seeded } from "../../support/arbitrary.js";
import { failureOf } from "../../support/manifests.js";
import { kubectlReads } from "../../support/run.js";

/** The value with no stamps, and none of the maps that they may have needed. */
function withoutStamps(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(withoutStamps);
  const isSpare = ([key, inner]) => ["annotations", "metadata"].includes(key) && Object.keys(inner ?? {}).length === 0;
  const entries = Object.entries(value).filter(([key]) => !/^(configmap|secret)\.rollstamp\//.test(key));
  return Object.fromEntries(
    entries.map(([key, inner]) => [key, withoutStamps(inner)]).filter((entry) => !isSpare(entry)),
  );
}

/** A document that does not parse is one that was passed through, and so must keep its text. */
function meaningOf(text) {
  return split({ name: "", text }).map((document) => {
    const written = textOf(document);
    try {
      const normal = written.replaceAll("\r\n", "\n").replace(/(?<!\n)$/, "\n");
      return withoutStamps(document.dialect === "json" ? JSON.parse(written) : evaluate(fullParse(normal)));
    } catch {
      return written;
    }
  });
}

test("any input is refused clearly, or gains only stamps and is then stable", () => {
  const property = fc.property(mangled, (input) => {
    let text;
    const failure = failureOf(() => ({ text } = stamp(input)));
    if (failure) return void expect([failure.line > 0, failure.hint.length > 0]).toEqual([true, true]);
    expect(meaningOf(text)).toEqual(meaningOf(input));
    expect(stamp(text).text).toBe(text);
  });
  fc.assert(property, seeded());
});

test("kubectl, too, reads the output as the input plus stamps", async () => {
  const isEdited = (input) => !failureOf(() => stamp(input)) && stamp(input).text !== input;
  const property = fc.asyncProperty(mangled.filter(isEdited), async (input) => {
    const before = await kubectlReads(input).catch(() => undefined);
    fc.pre(before !== undefined);
    const after = await kubectlReads(stamp(input).text);
    expect(withoutStamps(after)).toEqual(withoutStamps(before));
    // Had we read a source unlike kubectl, its own copy would get other stamps.
    expect(stamp(after.map((each) => JSON.stringify(each)).join("\n")).stamped).toEqual([]);
  });
  await fc.assert(property, seeded(0.01));
});
