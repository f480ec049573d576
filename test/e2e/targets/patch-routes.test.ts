// The other ways in which a build can apply its own patch file.
import { expect, test } from "vitest";
import { configMap, envFrom, expectedStamp, stampsIn, stream, workload } from "../../support/manifests.js";
import { edit, folder, ok, read, report, rollstamp, run } from "../../support/run.js";

const APP = stream(configMap("c", { level: "info" }), workload("app", { container: envFrom("c") }));
const REPLICAS = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {replicas: 7}}";
const transformer = (paths) =>
  `transformers:\n  - |\n    apiVersion: builtin\n    kind: PatchStrategicMergeTransformer\n    metadata: {name: s}\n    paths: [${paths}]\n`;

test.each([
  ["patchesStrategicMerge", "patchesStrategicMerge: [stamps.yaml]\n"],
  ["patchesStrategicMerge, beside another patch", "patchesStrategicMerge: [replicas.yaml, ./stamps.yaml]\n"],
  ["a PatchStrategicMergeTransformer", transformer("stamps.yaml")],
  ["a PatchStrategicMergeTransformer, beside another patch", transformer("replicas.yaml, stamps.yaml")],
])("a patch file under %s keeps its stamps on a second run, and follows an edit", async (_, applies) => {
  const cwd = folder({
    ".rollstamp.yaml": "targets: [{name: k, kustomize: k, patch: k/stamps.yaml}]",
    "k/app.yaml": APP,
    "k/replicas.yaml": REPLICAS,
    "k/kustomization.yaml": `resources: [app.yaml]\n${applies}`,
  });
  for (const level of ["info", "debug"]) {
    edit(cwd, "k/app.yaml", "info", level);
    await ok(rollstamp(["stamp", "-w", "--strict"], { cwd }));
    await ok(rollstamp(["check", "--strict"], { cwd }));
    const built = await ok(run("kustomize", ["build", "k"], { cwd }));
    expect(stampsIn(built)).toEqual({ app: { "configmap.rollstamp/c": expectedStamp({ level }) } });
    expect(built.includes("replicas: 7")).toBe(applies.includes("replicas"));
  }
});

test("a command that applies its own patch file is refused, and the file keeps its stamps", async () => {
  const cwd = folder({
    ".rollstamp.yaml": "targets: [{name: k, kustomize: k, patch: k/stamps.yaml}]",
    "k/app.yaml": APP,
    "k/kustomization.yaml": "resources: [app.yaml]\npatches: [{path: stamps.yaml}]\n",
  });
  await ok(rollstamp(["stamp", "-w"], { cwd }));
  const before = read(cwd, "k/stamps.yaml");
  edit(cwd, ".rollstamp.yaml", "kustomize: k", "command: [kustomize, build, k]");
  expect(await report(["stamp", "-w"], { cwd })).toMatchObject({ status: 2, diagnostics: [{ code: "bad-config" }] });
  expect(read(cwd, "k/stamps.yaml")).toBe(before);
});
