// What rollstamp prints and edits, as the real tools read it. Each tool gets all the samples in one run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { printYaml } from "../../../src/core/edits/print.js";
import { seeded } from "../../support/arbitrary.js";
import { anyObject, anyValue, edited } from "../../support/edits.js";
import { folder, kubectlReads, ok, run } from "../../support/run.js";

const ODD_TEXT = ["2024-01-01", "1:30", "0o17", "~", "on", "=", "", " a\nb", "a\n\n", "a \nb", "a\tb\n\tc", "\u2028"];

const thing = (index, spec) => ({ apiVersion: "example.com/v1", kind: "Thing", metadata: { name: `n${index}` }, spec });
const objects = [{ odd: ODD_TEXT, large: 2 ** 53 - 1, small: 1e-7 }, ...fc.sample(anyObject, seeded(0.05))].map(
  (spec, index) => thing(index, spec),
);
const printed = objects.map(printYaml).join("---\n");
const specsIn = async (text) =>
  Object.fromEntries((await kubectlReads(text)).map((each) => [each.metadata.name, each.spec]));
const expected = Object.fromEntries(objects.map(({ metadata, spec }) => [metadata.name, spec]));

test("kubectl reads printed YAML as the value", async () => {
  expect(await specsIn(printed)).toEqual(expected);
});

test("Kustomize reads printed YAML as the value", async () => {
  const cwd = folder({ "kustomization.yaml": printYaml({ resources: ["all.yaml"] }), "all.yaml": printed });
  expect(await specsIn(await ok(run("kustomize", ["build"], { cwd })))).toEqual(expected);
});

test("Helm reads printed values as the value", async () => {
  const cwd = folder({
    "Chart.yaml": printYaml({ apiVersion: "v2", name: "echo", version: "1.0.0" }),
    // Helm drops null fields from maps of values, but not inside a list.
    "values.yaml": printYaml({ all: objects }),
    "templates/all.yaml": "json: {{ toJson .Values.all | b64enc }}\n",
  });
  const [, json] = /json: (\S+)/.exec(await ok(run("helm", ["template", "."], { cwd })));
  expect(JSON.parse(Buffer.from(json, "base64").toString())).toEqual(objects);
});

test("kubectl reads an edited list as the new list", async () => {
  const lists = fc.sample(fc.tuple(fc.array(anyValue), fc.array(anyValue)), seeded(0.02));
  const texts = lists.map(([before, after], index) => edited(printYaml(thing(index, before)), ["spec"], after));
  expect(Object.values(await specsIn(texts.join("---\n")))).toEqual(lists.map(([, after]) => after));
});
