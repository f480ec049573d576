// One file that belongs to two targets.
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configMap, envFrom, expectedStamp, stampsIn, stream, workload } from "../../support/manifests.js";
import { edit, folder, ok, read, report, rollstamp, snapshot } from "../../support/run.js";

const FILES = {
  "base/app.yaml": stream(workload("app", { container: envFrom("c") })),
  "prod/c.yaml": stream(configMap("c", { level: "info" })),
  "stage/c.yaml": stream(configMap("c", { level: "info" })),
};

test.each([
  ["listed in both", "[base, stage]"],
  ["linked from one", "[stage]"],
])("a file %s is not written when only one target wants a new stamp", async (_, paths) => {
  const cwd = folder({
    ...FILES,
    ".rollstamp.yaml": `targets: [{name: prod, paths: [base, prod]}, {name: stage, paths: ${paths}}]`,
  });
  if (paths === "[stage]") fs.symlinkSync("../base/app.yaml", join(cwd, "stage/app.yaml"));
  await ok(rollstamp(["stamp", "-w"], { cwd }));
  edit(cwd, "prod/c.yaml", "info", "debug");
  const before = snapshot(cwd);
  expect(await report(["stamp", "-w"], { cwd })).toMatchObject({ status: 2, diagnostics: [{ code: "cannot-write" }] });
  expect(snapshot(cwd)).toEqual(before);
});

test("a target that leaves a stamp as it is lets another target write it", async () => {
  const cwd = folder({
    ...FILES,
    ".rollstamp.yaml":
      "targets: [{name: prod, paths: [base, prod]}, {name: base, paths: [base], external: [configmap/c]}]",
  });
  await ok(rollstamp(["stamp", "-w"], { cwd }));
  expect(stampsIn(read(cwd, "base/app.yaml")).app).toEqual({
    "configmap.rollstamp/c": expectedStamp({ level: "info" }),
  });
  await ok(rollstamp(["check"], { cwd }));
});
