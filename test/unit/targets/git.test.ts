// What is read of a git repository, today and at the base of a plan.
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configMap, envFrom, stream, workload } from "../../support/manifests.js";
import { commit, edit, folder, git, report, repository, write } from "../../support/run.js";

const app = (name) => stream(configMap(name, { level: "info" }), workload(name, { container: envFrom(name) }));
const names = (list) => list.map(({ name }) => name).sort();

test(".gitignore hides neither a tracked file nor a named folder, on either side of a plan", async () => {
  const cwd = await repository({ "d/build/app.yaml": app("tracked") });
  write(cwd, { ".gitignore": "build\nout/*\n", "d/build/new.yaml": app("hidden"), "out/app.yaml": app("named") });
  await commit(cwd);
  edit(cwd, "d/build/app.yaml", "info", "debug");
  expect(names((await report(["check", "d", "out"], { cwd })).stale)).toEqual(["named", "tracked"]);
  const { restarts, created, deleted } = await report(["plan", "--base=HEAD", "."], { cwd });
  expect([restarts, created, deleted].map(names)).toEqual([["tracked"], [], []]);
});

test("a plan works in a sparse and partial clone, and fetches only the file that changed", async () => {
  const origin = await repository({ "a/app.yaml": app("near"), "b/app.yaml": app("far") });
  edit(origin, "a/app.yaml", "info", "debug");
  await commit(origin);
  await git(origin, "config", "uploadpack.allowFilter", "true");
  const cwd = folder();
  await git(cwd, "clone", "--filter=blob:none", "--sparse", `file://${origin}`, ".");
  await git(cwd, "sparse-checkout", "set", "a");
  const { restarts, deleted } = await report(["plan", "--base=HEAD~1", "."], { cwd });
  expect([restarts, deleted].map(names)).toEqual([["near"], []]);
  const far = (await git(origin, "rev-parse", "HEAD:b/app.yaml")).trim();
  expect(await git(cwd, "rev-list", "--objects", "--missing=print", "HEAD")).toContain(`?${far}`);
});

test("a link is read at the base as it was then", async () => {
  const cwd = await repository({
    "store/old.txt": app("app"),
    "store/new.txt": app("app").replace("info", "debug"),
    "apps/keep.txt": "",
  });
  const link = join(cwd, "apps/app.yaml");
  fs.symlinkSync("../store/old.txt", link);
  await commit(cwd);
  fs.rmSync(link);
  fs.symlinkSync("../store/new.txt", link);
  expect(names((await report(["plan", "--base=HEAD", "apps"], { cwd })).restarts)).toEqual(["app"]);
});

test.each([
  ["*.k8s.yaml", "dist"],
  ["*.k8s.yaml", "dist/*.k8s.yaml"],
  ["dist/*.k8s.yaml", "dist/*.yaml"],
  ["dist/", "*/app.k8s.yaml"],
])("with %s in .gitignore, %s is still read", async (pattern, named) => {
  const cwd = await repository({ ".gitignore": pattern, "dist/app.k8s.yaml": app("named") });
  expect(names((await report(["check", named], { cwd })).stale)).toEqual(["named"]);
});

test("a command that takes its folder from PWD reads the base's files at the base", async () => {
  const cwd = await repository({
    ".rollstamp.yaml": "targets: [{name: made, command: [node, print.cjs]}]",
    "print.cjs": 'process.stdout.write(require("node:fs").readFileSync(`${process.env.PWD}/app.yaml`));',
    "app.yaml": app("app"),
  });
  edit(cwd, "app.yaml", "info", "debug");
  expect(names((await report(["plan", "--base=HEAD"], { cwd, env: { PWD: cwd } })).restarts)).toEqual(["app"]);
});
