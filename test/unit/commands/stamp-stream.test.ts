// Each object that `stamp` is given comes out, or the run fails.
import { expect, test } from "vitest";
import { stampedStream } from "../../../src/commands/stamp-stream.js";
import { found, helmRelease, piped, printed, stampsOf } from "../../support/core.js";
import * as m from "../../support/manifests.js";

const { configMap, envFrom, failureOf, object, stream, workload } = m;
const app = [configMap("conf", { a: "1" }), workload("app", { container: envFrom("conf") })];
const namesIn = (files) => m.objectsIn(printed(found(files)).output).map(({ metadata }) => metadata.name);
const flux = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "x", { spec: { path: "./" } });

test.each([
  ["a tab", "x.yaml", "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n\tname: x\n"],
  ["broken JSON", "x.json", '{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "x"'],
  ["a misspelt apiVersion", "x.yaml", "apiversion: v1\nkind: Service\nmetadata: {name: x}\n"],
  ["no kind", "x.yaml", "apiVersion: v1\nmetadata: {name: x}\n"],
  ["a bare list", "x.json", JSON.stringify([object("v1", "Service", "x")])],
  [
    "an action that was never rendered",
    "x.yaml",
    'apiVersion: v1\nkind: Service\nmetadata:\n  {{- include "x" . }}\n  name: x\n',
  ],
  ["a broken Flux object", "kustomization.yaml", `${stream(flux)}\tprune: true\n`],
])("a file with %s fails the run", (_, name, text) => {
  expect(failureOf(() => printed(found({ "app.yaml": app, [name]: text })))).toMatchObject({ file: name });
});

test.each([
  ["values.yaml", "image: {{ .tag }\n"],
  ["values.yaml", "extraObjects:\n- apiVersion: v1\n  kind: Service\n"],
  ["Chart.yaml", "apiVersion: v2\nname: chart\n"],
  [
    "kustomization.yaml",
    "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {name: k}\nresources: [app.yaml]\n",
  ],
  ["empty.yaml", "apiVersion: v1\nkind: List\nitems: []\n"],
])("%s that holds no object is skipped", (name, text) => {
  expect(namesIn({ "app.yaml": app, [name]: text })).toEqual(["conf", "app"]);
});

test.each([
  ["a Flux Kustomization in kustomization.yaml", { "kustomization.yaml": [flux] }],
  ["another object in kustomization.yaml", { "kustomization.yaml": [helmRelease("x")] }],
  [
    "a resource that a generator also reads",
    {
      "x.yaml": [configMap("x", {})],
      "kustomization.yaml": "resources: [x.yaml]\nconfigMapGenerator: [{name: g, files: [x.yaml]}]",
    },
  ],
  [
    "a dashboard",
    {
      "x.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n  k: '{"legend":"{{ a }} : {{ b }}"}'\n`,
    },
  ],
])("%s comes out", (_, files) => {
  expect(namesIn({ "app.yaml": app, ...files })).toEqual(["conf", "app", "x"]);
});

test("a dashboard beside a mistake is no template", () => {
  const text = `${stream(...app, configMap("d", { k: '"{{ a }} : {{ b }}"' }))}---\napiVersion: v1\nkind: Service\nmetadata:\n  name: a\n   b: c\n`;
  expect(printed(found({ "app.yaml": text })).output).toMatch(/rollstamp[^]*kind: Service/);
});

test("nothing to print is a failure, unless it is allowed", () => {
  const parts = [{ analysis: stampsOf(found({ "values.yaml": "a: 1\n" })) }];
  expect(failureOf(() => stampedStream(parts))).toMatchObject({ code: "no-input" });
  expect(stampedStream(parts, { allowEmpty: true }).output).toBe("");
});

test("a List needs no apiVersion", () => {
  const { output } = printed([piped([{ kind: "List", items: app }])]);
  expect(m.stampsIn(output).app).toEqual({ "configmap.rollstamp/conf": m.expectedStamp({ a: "1" }) });
});
