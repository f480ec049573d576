import fc from "fast-check";
import { expect, test } from "vitest";
import { stamp } from "../../../src/index.js";
import { mangled, seeded } from "../../support/arbitrary.js";
import { failureOf } from "../../support/manifests.js";
import { kubectlReads } from "../../support/run.js";
import { withoutStamps } from "../../support/without-stamps.js";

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
