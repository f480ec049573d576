// The streams in fixtures/shapes, whose stamps come from a real API server.
import { describe, expect, test } from "vitest";
import { stamp } from "../../../src/index.js";
import { stampsAmong } from "../../support/manifests.js";
import { kubectlReads, read, ROOT } from "../../support/run.js";

const fixture = (name) => read(ROOT, "fixtures", name);

describe("shapes", () => {
  const withoutStamps = (object) => {
    const metadata = object.spec?.template?.metadata ?? {};
    for (const key of Object.keys(stampsAmong(metadata.annotations))) delete metadata.annotations[key];
    if (Object.keys(metadata.annotations ?? {}).length === 0) delete metadata.annotations;
    return object;
  };

  test.each(Object.entries(JSON.parse(fixture("shapes/expected.json"))))("%s", async (file, expected) => {
    const input = fixture(`shapes/${file}`);
    const { text } = stamp(input);
    const [before, after] = await Promise.all([kubectlReads(input), kubectlReads(text)]);

    const stamps = after.map(({ kind, metadata, spec }) => [
      `${kind}/${metadata.namespace ?? ""}/${metadata.name}`,
      stampsAmong(spec?.template?.metadata?.annotations),
    ]);
    const stated = (entries) => Object.fromEntries(entries.filter(([, each]) => Object.keys(each).length > 0));
    expect(stated(stamps)).toEqual(stated(Object.entries(expected)));
    expect(after.map(withoutStamps)).toEqual(before.map(withoutStamps));
    expect(text).toBe(fixture(`stamped/${file}`));
    expect(stamp(text).text).toBe(text);
  });
});
