// Argo CD and Flux do not run here. Their files are run by the programs that they would use.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { expectedStamp, object, objectsIn, stampsIn, stream, workload } from "../../support/manifests.js";
import { edit, folder, ok, read, rollstamp, ROOT, run, shell, snippet, write } from "../../support/run.js";

describe("the Argo CD plugin", () => {
  const { spec } = parse(read(ROOT, "hosts/argocd/plugin.yaml"));
  async function sync(cwd, more?) {
    const env = { ARGOCD_APP_NAME: "app", ARGOCD_APP_NAMESPACE: "shop", KUBE_VERSION: "1.34.3", ...more };
    const step = ({ command: [program, ...rest], args }) => run(program, [...rest, ...args], { cwd, env });
    await ok(step(spec.init));
    return step(spec.generate);
  }

  test("it renders a chart with the Application's values", async () => {
    const variables = parse(snippet("docs/argocd.md", "plugin:")).plugin.env;
    const env = Object.fromEntries(variables.map(({ name, value }) => [`ARGOCD_ENV_${name}`, value]));
    const stdout = await ok(sync(folder({ "values-prod.yaml": "logLevel: warn" }, "examples/chart"), env));
    expect(stampsIn(stdout).agent).toEqual({ "configmap.rollstamp/app-config": expectedStamp({ LOG_LEVEL: "warn" }) });
  });

  test("it renders an overlay and a plain folder", async () => {
    expect(await ok(sync(join(folder({}, "examples/kustomize"), "prod")))).toContain("rollstamp/prod-app-config: v1-");
    expect(await ok(sync(folder({ "a/shop.yaml": read(ROOT, "examples/shop.yaml") })))).toContain("rollstamp/db: v1-");
  });

  test.each([
    ["a broken chart", { "Chart.yaml": "name: [" }],
    ["a broken overlay", { "kustomization.yaml": "resources: [absent.yaml]" }],
    ["a folder with no manifests", { "values.yaml": "a: 1" }],
  ])("%s fails, where empty output would prune", async (_, files) => {
    const { status, stdout } = await sync(folder(files));
    expect([status > 0, stdout]).toEqual([true, ""]);
  });

  test("the sidecar patch adds a container beside the repo server's", async () => {
    const cwd = folder({
      "install.yaml": stream(workload("argocd-repo-server")),
      "sidecar.yaml": read(ROOT, "hosts/argocd/sidecar.yaml"),
      "kustomization.yaml": `resources: [install.yaml]\n${snippet("docs/argocd.md", "patches:")}`,
    });
    const [server] = objectsIn(await ok(run("kustomize", ["build"], { cwd })));
    expect(server.spec.template.spec.containers.map(({ name }) => name).sort()).toEqual(["main", "rollstamp"]);
  });
});

describe("a Flux HelmRelease", () => {
  const DOC = "docs/flux.md";
  /** What Flux does with a post-renderer: a Kustomize build of Helm's output. */
  async function postRender(cwd, [{ kustomize }]) {
    const rendered = await ok(shell("helm template shop ./chart", { cwd }));
    const build = folder({
      "all.yaml": rendered,
      "kustomization.yaml": stream({ resources: ["all.yaml"], ...kustomize }),
    });
    const stamps = stampsIn(await ok(run("kustomize", ["build", build])));
    return { stamps, expected: stampsIn(await ok(rollstamp([], { input: rendered }))) };
  }

  test("the patch file gives it post-renderers that give the filter's stamps", async () => {
    const cwd = folder({ ".rollstamp.yaml": snippet(DOC, "targets:") }, "examples");
    const release = object(
      "helm.toolkit.fluxcd.io/v2",
      "HelmRelease",
      "shop",
      { spec: { interval: "1h" } },
      { namespace: "shop" },
    );
    write(cwd, { "flux/release.yaml": stream(release), "flux/kustomization.yaml": snippet(DOC, "resources:") });
    await ok(rollstamp(["stamp", "--write"], { cwd }));
    const [patched] = objectsIn(await ok(run("kustomize", ["build", "flux"], { cwd })));
    const { stamps, expected } = await postRender(cwd, patched.spec.postRenderers);
    expect(stamps).toEqual(expected);
    expect((await rollstamp(["check"], { cwd })).status).toBe(0);
    edit(cwd, "chart/values.yaml", "info", "debug");
    expect((await rollstamp(["check"], { cwd })).status).toBe(1);
  });

  test("so does the printed entry", async () => {
    const cwd = folder({}, "examples");
    const { postRenderers } = parse(await ok(shell(snippet(DOC, "--format flux"), { cwd })));
    const { stamps, expected } = await postRender(cwd, postRenderers);
    expect(stamps).toEqual(expected);
  });
});
