// Unusual YAML that kubectl takes. kubectl itself says what each piece means, before and after stamping.
import { expect, test } from "vitest";
import { evaluate } from "../../../src/core/documents/evaluate.js";
import { fullParse } from "../../../src/core/documents/full-parse.js";
import { valuesOf } from "../../../src/core/documents/parse.js";
import { stamp } from "../../../src/index.js";
import { configMap, expectedStamp, stream } from "../../support/manifests.js";
import { kubectlReads } from "../../support/run.js";

test.each([
  "[a, -, b]",
  "[-]",
  "{a: -, b: -}",
  "[a,\n-]",
  "{a:, b: 1}",
  "{a: b:}",
  "{a :}",
  '{"a":, b: }',
  "[a:, b]",
  "!!omap [a: 1, b: 2]",
  "!!omap\n- a: 1\n- b: 2",
  "!!pairs [a: 1, a: 2]",
  "!!set {a, b}",
  '"a"#note',
  "[a]#note",
  '\n  deep:\n    k: "a\nb\n c"\n    text: |\n      x\n    z: [\na,\n"b\nc", {d:\ne}]\n    last: a\n      b',
  "\n- 'a\nb'\n- |\n x\n- [\n]\n- a\n b",
])("%j is read as kubectl reads it", async (spec) => {
  const text = `apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\nspec: ${spec}\n`;
  const [{ spec: expected }] = await kubectlReads(text);
  expect([valuesOf({ name: "", text })[0].spec, evaluate(fullParse(text)).spec]).toEqual([expected, expected]);
});

test.each([
  "{labels: {a: b}, creationTimestamp: }",
  "{creationTimestamp: , }",
  "{creationTimestamp:\n}",
  "{creationTimestamp: # none\n      }",
  "{creationTimestamp}",
  "{name: !!str }",
  "{name: !!str\n      }",
  "{name: &n }",
  "{? name }",
  "{annotations: }",
  "{annotations}",
  "{annotations: {a: }}",
  "{annotations: {a:}}",
  "{annotations: {a: -}}",
  "{annotations: {a: , configmap.rollstamp/gone: x}}",
  "{annotations: {configmap.rollstamp/c: }}",
  '{labels: &l {a: b}, "annotations":*l}',
])("the pod metadata %j gains a stamp and nothing else", async (metadata) => {
  const pod = "{containers: [{name: a, envFrom: [{configMapRef: {name: c}}]}]}";
  const workload = `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: w}\nspec:\n  template:\n    metadata: ${metadata}\n    spec: ${pod}\n`;
  const input = `${stream(configMap("c", { k: "v" }))}---\n${workload}`;
  const [before, after] = await Promise.all([kubectlReads(input), kubectlReads(stamp(input).text)]);

  const pods = before[1].spec.template.metadata;
  pods.annotations = { ...pods.annotations, "configmap.rollstamp/c": expectedStamp({ k: "v" }) };
  delete pods.annotations["configmap.rollstamp/gone"];
  expect(after).toEqual(before);
});
