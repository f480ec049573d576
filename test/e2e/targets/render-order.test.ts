// A template that ranges over `keys` prints its objects in another order on each render. Here a value sets the order.
import { expect, test } from "vitest";
import { configMap, kustomization, reader, release, yaml } from "../../support/flux.js";
import { commit, git, ok, repository, rollstamp, write } from "../../support/run.js";

const values = (...order) => ({ "chart/values.yaml": yaml({ order }) });
const CHART = {
  ...values("a", "b", "c"),
  "chart/Chart.yaml": yaml({ apiVersion: "v2", name: "app", version: "1.0.0" }),
  "chart/templates/settings.yaml": yaml(configMap("settings", { A: "one" })),
  "chart/templates/workloads.yaml": `{{- range .Values.order }}\n---\n${yaml(reader("web-{{ . }}", "settings"))}{{- end }}\n`,
};
const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
const RELEASE = release("shop/web", { chart: { spec: { chart: "chart", sourceRef, reconcileStrategy: "Revision" } } });
const listed = (fields) => ({
  ".rollstamp.yaml": yaml({
    targets: [{ name: "web", helm: { chart: "chart" }, patch: "flux/stamps.yaml", ...fields }],
  }),
});

test.each([
  [
    "a discovered HelmRelease",
    {
      ".rollstamp.yaml": "discover: true\n",
      "clusters/one/apps.yaml": yaml(kustomization("apps", "./flux")),
      "flux/release.yaml": yaml(RELEASE),
    },
  ],
  ["a patch file", listed({})],
  ["the patch file of a HelmRelease", listed({ helmRelease: { name: "web", namespace: "shop" } })],
])("the order of a chart's objects does not make the stamps stale: %s", async (_, files) => {
  const cwd = await repository({ ...CHART, ...files });
  await ok(rollstamp(["stamp", "--write"], { cwd }));
  write(cwd, values("c", "a", "b"));
  await commit(cwd);
  expect(await git(cwd, "grep", "-h", "-c", "configmap.rollstamp/settings")).toBe("3\n");

  expect((await rollstamp(["check"], { cwd })).status).toBe(0);
  await ok(rollstamp(["stamp", "--write"], { cwd }));
  expect(await git(cwd, "status", "--porcelain")).toBe("");
});
