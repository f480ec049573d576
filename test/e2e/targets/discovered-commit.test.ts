// Where the stamps of discovered targets go, and what happens to them as the repository changes.
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CHART, deploys, release } from "../../support/deployers.js";
import {
  configMap,
  envFrom,
  expectedStamp,
  object,
  objectsIn,
  stampsIn,
  stream,
  workload,
} from "../../support/manifests.js";
import {
  commit,
  edit,
  folder,
  git,
  ok,
  read,
  report,
  repository,
  run,
  snapshot,
  tool,
  withPath,
  write,
} from "../../support/run.js";

const APP = `# The storefront.\n${stream(configMap("c", { level: "info" }), workload("web", { container: envFrom("c") }))}`;
const stamp = (level) => ({ "configmap.rollstamp/c": expectedStamp({ level }) });
const stampAll = (cwd, ...args) => report(["stamp", "-w", ...args], { cwd });
const setUp = (files) => repository({ ".rollstamp.yaml": "discover: true", ...files });
const built = async (cwd, path) => stampsIn(await ok(run("kustomize", ["build", path], { cwd })));

test("stamps leave a workload's own file when a second cluster comes to need others", async () => {
  const cwd = await setUp({
    "clusters/a/apps.yaml": deploys("apps", "./a"),
    "base/app.yaml": APP,
    "base/kustomization.yaml": "resources: [app.yaml]\n",
    "a/kustomization.yaml": "resources: [../base]\n",
  });
  expect((await stampAll(cwd)).files).toEqual(["base/app.yaml"]);
  write(cwd, {
    "clusters/b/apps.yaml": deploys("apps", "./b"),
    "b/kustomization.yaml": stream({
      resources: ["../base"],
      patches: [{ patch: stream(configMap("c", { level: "warn" })) }],
    }),
  });
  expect((await report(["check"], { cwd })).stale).toMatchObject([{ name: "web", cluster: "clusters/b" }]);
  await stampAll(cwd);
  expect(read(cwd, "base/app.yaml")).toBe(APP);
  expect([await built(cwd, "a"), await built(cwd, "b")]).toEqual([{ web: stamp("info") }, { web: stamp("warn") }]);
  expect(await report(["check"], { cwd })).toMatchObject({ status: 0 });

  // The patch of a workload that has gone fails no build, and the next run takes it away.
  write(cwd, { "base/app.yaml": stream(configMap("c", { level: "info" })) });
  expect(await built(cwd, "a")).toEqual({});
  expect((await report(["check"], { cwd })).status).toBe(1);
  await stampAll(cwd);
  expect(read(cwd, "a/kustomization.yaml")).toBe("resources: [../base]\n");
});

test("a stamp is updated on its own line, whatever was written after it", async () => {
  const cwd = await setUp({ "clusters/a/apps.yaml": deploys("apps", "./apps"), "apps/app.yaml": APP });
  await stampAll(cwd);
  const line = expectedStamp({ level: "info" });
  edit(cwd, "apps/app.yaml", line, `${line} # keep\n        team: shop`);
  expect((await report(["check"], { cwd })).status).toBe(0);
  edit(cwd, "apps/app.yaml", "level: info", "level: debug");
  const before = read(cwd, "apps/app.yaml");
  await stampAll(cwd);
  expect(read(cwd, "apps/app.yaml")).toBe(before.replace(line, expectedStamp({ level: "debug" })));
});

test("a release that cannot be rendered, or is not chosen, keeps its stamps in a file that it shares", async () => {
  const cwd = await setUp({
    ...CHART,
    "clusters/a/apps.yaml": deploys("apps", "./apps"),
    "apps/all.yaml": release("one", { level: "first" }) + release("two", { level: "second" }),
  });
  await stampAll(cwd);
  const held = () =>
    objectsIn(read(cwd, "apps/all.yaml")).map(({ spec }) => /v1-\w+/.exec(JSON.stringify(spec.postRenderers))[0]);
  edit(cwd, "apps/all.yaml", "first", "third");
  edit(cwd, "apps/all.yaml", "second", '"{{ fail 1 }}"');
  expect((await stampAll(cwd)).unexamined).toMatchObject([{ name: "two" }]);
  expect(held()).toEqual(["xthird", "xsecond"].map((level) => expectedStamp({ level })));

  edit(cwd, "apps/all.yaml", "third", "fourth");
  edit(cwd, "apps/all.yaml", '"{{ fail 1 }}"', "fifth");
  await stampAll(cwd, "--target=helmrelease/shop/two");
  expect(held()).toEqual(["xthird", "xfifth"].map((level) => expectedStamp({ level })));
});

test("a value that differs on every render gets no stamp, and check then passes", async () => {
  const files = {
    ...CHART,
    "clusters/a/apps.yaml": deploys("apps", "./apps"),
    "apps/one.yaml": release("one", { level: "{{ randAlpha 20 }}" }),
  };
  const cwd = await setUp(files);
  expect(await stampAll(cwd)).toMatchObject({ files: [], diagnostics: [{ code: "unstable" }] });
  expect((await report(["check"], { cwd })).status).toBe(0);
});

test("a commit hook renders what is staged and its readers, and passes over untracked files", async () => {
  const names = ["alpha", "beta", "gamma"];
  const cwd = await setUp({
    ...CHART,
    "clusters/a/apps.yaml": deploys("apps", "./apps"),
    ...Object.fromEntries(names.map((name) => [`apps/${name}.yaml`, release(name, { level: "info" })])),
  });
  await stampAll(cwd);
  await commit(cwd);
  edit(cwd, "apps/beta.yaml", "level: info", "level: debug");
  await git(cwd, "add", "--all");
  write(cwd, { "apps/draft.yaml": release("draft", { level: "info" }) });
  const bin = folder({ helm: `#!/bin/sh\necho "$@" >> "$0.log"\nexec ${tool("helm")} "$@"\n` });
  fs.chmodSync(join(bin, "helm"), 0o755);
  const before = snapshot(cwd);
  expect((await report(["stamp", "-w", "--tracked"], { cwd, env: withPath(bin) })).files).toEqual(["apps/beta.yaml"]);
  expect([...new Set(read(bin, "helm.log").match(/(?<=-- )\w+/g))]).toEqual(["beta"]);
  expect({ ...snapshot(cwd), "apps/beta.yaml": "" }).toEqual({ ...before, "apps/beta.yaml": "" });
  expect(read(cwd, "apps/beta.yaml")).toContain(expectedStamp({ level: "xdebug" }));
});

test.each([
  ["a relative path", "../../outside.txt"],
  ["an absolute path", "ABSOLUTE"],
  ["a link", "link.txt"],
])("%s out of the repository is refused", async (_, entry) => {
  const outer = folder({ "outside.txt": "private", "repo/clusters/a/apps.yaml": deploys("apps", "./apps") });
  const cwd = join(outer, "repo");
  const files = [entry.replace("ABSOLUTE", join(outer, "outside.txt"))];
  write(cwd, { "apps/kustomization.yaml": stream({ configMapGenerator: [{ name: "c", files }] }) });
  fs.symlinkSync(join(outer, "outside.txt"), join(cwd, "apps/link.txt"));
  await git(cwd, "init", "--quiet");
  const { unexamined } = await report(["check", "--discover"], { cwd });
  expect(unexamined).toMatchObject([{ name: "apps", detail: expect.stringContaining("leads out of the repository") }]);
});

test("a bot's kustomize edit leaves the stamps current, and a renewal keeps the comments beside them", async () => {
  const cwd = await setUp({
    ...CHART,
    "clusters/a/apps.yaml": deploys("apps", "./a") + deploys("releases", "./releases"),
    "clusters/b/apps.yaml": deploys("apps", "./b"),
    "releases/one.yaml": release("one", { level: "info" }),
    "base/app.yaml": APP,
    "base/kustomization.yaml": "resources: [app.yaml]\n",
    "a/kustomization.yaml": "resources: [../base]\n",
    "b/kustomization.yaml": "resources: [../base]\n",
  });
  await stampAll(cwd);
  const lengths = [];
  for (const tag of [2, 3]) {
    await ok(run("kustomize", ["edit", "set", "image", `example.com/app:${tag}`], { cwd: join(cwd, "a") }));
    lengths.push(read(cwd, "a/kustomization.yaml").length);
  }
  expect([lengths[0], (await report(["check"], { cwd })).status]).toEqual([lengths[1], 0]);

  edit(cwd, "b/kustomization.yaml", "transformers:", "# Above.\ntransformers: # Beside.");
  edit(cwd, "releases/one.yaml", "postRenderers:", "postRenderers: # Why.");
  for (const file of ["base/app.yaml", "releases/one.yaml"]) edit(cwd, file, "level: info", "level: debug");
  const withoutHashes = () => JSON.stringify(snapshot(cwd)).replace(/v1-\w+/g, "");
  const before = withoutHashes();
  expect((await stampAll(cwd)).files).toHaveLength(3);
  expect(withoutHashes()).toBe(before);
});

describe("an Argo CD Application", () => {
  const repoURL = "https://git.example.com/shop.git";
  const application = (name, source) =>
    stream(
      object(
        "argoproj.io/v1alpha1",
        "Application",
        name,
        {
          spec: {
            destination: { server: "https://kubernetes.default.svc", namespace: name },
            source: { repoURL, ...source },
          },
        },
        { namespace: "argocd" },
      ),
    );
  async function clone(files) {
    const cwd = await setUp(files);
    await git(cwd, "remote", "add", "origin", repoURL);
    return cwd;
  }

  test("that is not examined gets no stamps through a base that it shares", async () => {
    const cwd = await clone({
      "apps/all.yaml":
        application("one", { path: "base" }) + application("two", { path: "base", plugin: { name: "other" } }),
      "base/app.yaml": APP,
      "base/kustomization.yaml": "resources: [app.yaml]\n",
    });
    expect((await stampAll(cwd)).files).toHaveLength(1);
    expect(await built(cwd, "base")).toEqual({ web: {} });
  });

  test("is told when its stamps hide values that it got later, and of a misspelt field", async () => {
    const template = CHART["chart/templates/all.yaml"].replace(
      /^ {4}metadata:$/m,
      "$&\n      annotations: {{ toJson .Values.podAnnotations }}",
    );
    const cwd = await clone({
      ...CHART,
      "chart/templates/all.yaml": template,
      "chart/values.yaml": "level: info\npodAnnotations: {}\n",
      "root.yaml": application("root", { path: "apps" }),
      "apps/one.yaml": application("one", { path: "chart" }),
    });
    expect(await stampAll(cwd)).toMatchObject({ files: ["apps/one.yaml"], diagnostics: [] });
    edit(cwd, "apps/one.yaml", "    helm:\n", "    helm:\n      values: 'level: mine'\n      valuesFiles: []\n");
    const { status, diagnostics } = await report(["check"], { cwd });
    expect([status, diagnostics.map(({ code }) => code).sort()]).toEqual([1, ["bad-deployer", "held-back"]]);
    expect((await stampAll(cwd)).files).toEqual(["apps/one.yaml"]);
    expect(read(cwd, "apps/one.yaml")).toContain(expectedStamp({ level: "xmine" }));
  });
});
