// A source that a Kustomize build will change gets no stamp from the plain files. Any other source does.
import { expect, test } from "vitest";
import { found, graphOf } from "../../support/core.js";
import * as m from "../../support/manifests.js";

const app = [
  m.configMap("conf", { a: "1" }, { namespace: "shop", labels: { tier: "web" }, annotations: { team: "a" } }),
  m.workload("app", { namespace: "shop", container: m.envFrom("conf") }),
];
const patching = (target) => ({ patches: [{ target, patch: "- {op: add, path: /data/b, value: x}" }] });

function hintWith(kustomizations) {
  const files = Object.entries({ base: {}, ...kustomizations }).map(([folder, fields]) => [
    `${folder}/kustomization.yaml`,
    [folder === "base" ? { resources: ["app.yaml"], ...fields } : fields],
  ]);
  return graphOf(found({ "base/app.yaml": app, ...Object.fromEntries(files) })).nodes[0].uses[0].pending?.hint;
}

test.each([
  [{ kind: "ConfigMap" }, true],
  [{ name: "co.*" }, true],
  [{ labelSelector: "tier=web" }, true],
  [{ labelSelector: "tier in (db, web),!other" }, true],
  [{ labelSelector: "env=prod" }, true],
  [{ annotationSelector: "team" }, true],
  [{ namespace: "shop" }, true],
  [{ name: "prod-conf" }, true],
  [{ kind: "Deployment" }, false],
  [{ group: "apps" }, false],
  [{ name: "app" }, false],
  [{ labelSelector: "tier=db" }, false],
  [{ labelSelector: "tier!=web" }, false],
  [{ kind: "ConfigMap", labelSelector: "tier=web,dashboard" }, false],
  [{ annotationSelector: "team notin (a)" }, false],
  [{ namespace: "other" }, false],
])("a patch for %j selects the source: %s", (target, selects) => {
  const prod = { resources: ["../base"], namePrefix: "prod-", commonLabels: { env: "prod" }, ...patching(target) };
  expect(hintWith({ prod })).toBe(selects ? "run: rollstamp -k prod" : undefined);
});

test("a patch of another app under the same root does not reach it", () => {
  expect(
    hintWith({ other: patching({ kind: "ConfigMap" }), root: { resources: ["../base", "../other"] } }),
  ).toBeUndefined();
});

test("a component's patch does, and the hint names a folder that can be built", () => {
  const part = { kind: "Component", ...patching({ kind: "ConfigMap" }) };
  expect(hintWith({ part, "my prod": { resources: ["../base"], components: ["../part"] } })).toBe(
    "run: rollstamp -k 'my prod'",
  );
});

test("a replacement spares what it rejects", () => {
  const replacing = (name) => ({
    replacements: [{ targets: [{ select: { kind: "ConfigMap" }, reject: [{ name }] }] }],
  });
  expect([hintWith({ base: replacing("conf") }), hintWith({ base: replacing("other") })]).toEqual([
    undefined,
    "run: rollstamp -k base",
  ]);
});
