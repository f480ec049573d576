// The cases in fixtures/, whose answers come from a real API server and from Wave's own functions.
import { describe, expect, test } from "vitest";
import { stamp } from "../../../src/index.js";
import { expectedStamp, failureOf, mounted, objectsIn, stream, workload } from "../../support/manifests.js";
import { read, ROOT } from "../../support/run.js";

const fixture = (name) => read(ROOT, "fixtures", name);

describe("values", () => {
  const cases = JSON.parse(fixture("values.json"));
  const RAW_BREAK = /\r(?!\n)|[\x85\u2028\u2029]/;

  function stampOf(manifest) {
    const volume = /kind"?: *"?Secret/.test(manifest)
      ? { secret: { secretName: "src" } }
      : { configMap: { name: "src" } };
    const { files } = stamp([
      { name: "source.yaml", text: manifest },
      { name: "app.yaml", text: stream(workload("app", mounted(volume))) },
    ]);
    expect(files[0].text).toBe(manifest);
    return /v1-\w+/.exec(files[1].text)?.[0];
  }

  const accepted = cases.filter(({ stored }) => stored);
  // JSON keeps these characters, and must be read right.
  const isAllowance = ({ manifest }) =>
    RAW_BREAK.test(manifest) && (!manifest.startsWith("{") || /,\s*}/.test(manifest));

  test.each(accepted.filter((each) => !isAllowance(each)))("$name is stamped as stored", ({ manifest, stored }) => {
    const bytes = Object.entries(stored).map(([key, value]) => [key, Buffer.from(value, "base64")]);
    expect(stampOf(manifest)).toBe(expectedStamp(Object.fromEntries(bytes)));
  });

  test.each(accepted.filter(isAllowance))("$name is refused by name", ({ manifest }) => {
    expect(failureOf(() => stampOf(manifest))?.message).toMatch(/\((CR|NEL|LS|PS)\)/);
  });

  // The other refused cases fail at apply whatever we do.
  const mustRefuse = cases.filter(({ refused }) => /base64|where a string is wanted/.test(refused ?? ""));
  test.each(mustRefuse)("$name is refused", ({ manifest }) => {
    expect(failureOf(() => stampOf(manifest))).toMatchObject({
      code: expect.stringMatching(/^bad-(value|base64)$/),
      file: "source.yaml",
    });
  });
});

describe("Wave's hash", () => {
  test.each(JSON.parse(fixture("wave.json")))("$name", ({ manifest, hash }) => {
    const { text } = stamp(manifest, { compat: "wave" });
    const { annotations } = objectsIn(text).find(({ spec }) => spec?.template).spec.template.metadata;
    expect(annotations).toEqual({ "wave.pusher.com/config-hash": hash });
  });
});
