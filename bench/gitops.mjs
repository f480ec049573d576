// Usage: npm run bench:gitops [-- RELEASES]. Times `plan` on a Flux repository beside rendering all of it once.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { times } from "./inputs.mjs";
import { folderOf, install, medians, ms, ROOT, row, table } from "./measure.mjs";

const RELEASES = Number(process.argv[2] ?? 70);
const CHART = "oci://registry.example.com/charts/app";
const CHART_FOLDER = join(ROOT, "fixtures/flux/repo/mirror/app");

const object = (apiVersion, kind, name, namespace, fields) =>
  stringify({ apiVersion, kind, metadata: { name, namespace }, ...fields });
const configMap = (name, namespace, data) => object("v1", "ConfigMap", name, namespace, { data });

function kustomization(name, path, spec) {
  const sourceRef = { kind: "GitRepository", name: "flux-system" };
  return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", {
    spec: { interval: "1h", prune: true, path, sourceRef, ...spec },
  });
}

/** Each app has a Kustomization, a HelmRelease and a ConfigMap. One in ten reads the shared ConfigMap. */
function app(index) {
  const name = `app-${index}`;
  const envFrom = [`${name}-settings`, ...(index % 10 === 0 ? ["shared"] : [])].map((each) => ({
    configMapRef: { name: each },
  }));
  const values = { tag: "v1", envFrom };
  const chartRef = { kind: "OCIRepository", name: "app", namespace: "flux-system" };
  const postBuild = { substituteFrom: [{ kind: "ConfigMap", name: "variables" }] };
  return {
    [`clusters/prod/${name}.yaml`]: kustomization(name, `./apps/${name}`, { targetNamespace: "shop", postBuild }),
    [`apps/${name}/kustomization.yaml`]: "resources: [release.yaml, settings.yaml]\n",
    [`apps/${name}/release.yaml`]: object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, undefined, {
      spec: { interval: "1h", chartRef, values },
    }),
    [`apps/${name}/settings.yaml`]: configMap(`${name}-settings`, undefined, { REGION: "${REGION}" }),
    [`values/${name}.yaml`]: stringify(values),
  };
}

/** A repository whose work tree differs from its commit by one line. */
function changed(count, file, from, to) {
  const cwd = folderOf({
    ...Object.assign({}, ...times(count, app)),
    "clusters/prod/sync.yaml": kustomization("flux-system", "./clusters/prod"),
    "clusters/prod/variables.yaml": configMap("variables", "flux-system", { REGION: "east" }),
    "clusters/prod/shared.yaml": configMap("shared", "shop", { LEVEL: "info" }),
    "clusters/prod/chart.yaml": object("source.toolkit.fluxcd.io/v1", "OCIRepository", "app", "flux-system", {
      spec: { url: CHART, ref: { tag: "1.0.0" } },
    }),
  });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=bench", "-c", "user.email=bench@example.com", ...args], {
      cwd,
      stdio: "pipe",
    });
  git("init");
  git("add", "--all");
  git("commit", "--message=base");
  fs.writeFileSync(join(cwd, file), fs.readFileSync(join(cwd, file), "utf8").replace(from, to));
  return cwd;
}

/** It must exit with 1, for the restart that it finds. */
const plan = (cwd) => ({
  command: ["rollstamp", "plan", "--base=HEAD", "--exit-code", "--offline", `--chart=${CHART}=${CHART_FOLDER}`],
  cwd,
  status: 1,
});
const imageChange = (count) => changed(count, "apps/app-1/release.yaml", "v1", "v2");

/** The values are ready in files, so that the peers do nothing but render. */
function renderAll(cwd) {
  const build = (name, path, file) =>
    `flux build kustomization ${name} --dry-run --path ${path} --kustomization-file clusters/prod/${file}.yaml`;
  const apps = times(RELEASES, (index) => `app-${index}`).flatMap((name) => [
    build(name, `apps/${name}`, name),
    `helm template ${name} "$0" --namespace shop --values values/${name}.yaml`,
  ]);
  return {
    command: ["/bin/sh", "-ec", [build("flux-system", "clusters/prod", "sync"), ...apps].join("\n"), CHART_FOLDER],
    cwd,
  };
}

function report(work, ours, baselineName, theirs, goal) {
  row(
    work,
    ms(ours),
    `${baselineName}: ${ms(theirs)}`,
    (ours / theirs).toFixed(2),
    `${goal}${ours / theirs <= goal ? "" : ", missed"}`,
  );
}

install();
const [all, image, shared, tenTimes] = await medians(
  3,
  renderAll(imageChange(RELEASES)),
  plan(imageChange(RELEASES)),
  plan(changed(RELEASES, "clusters/prod/shared.yaml", "info", "debug")),
  plan(imageChange(RELEASES * 10)),
);
table("Work", "rollstamp", "Beside", "Ratio", "Goal");
report(`plan an image change, ${RELEASES} releases`, image, "flux build and helm template", all, 0.25);
report(`plan a change of a shared ConfigMap, ${RELEASES} releases`, shared, "flux build and helm template", all, 0.25);
report(`plan an image change, ${RELEASES * 10} releases`, tenTimes, `${RELEASES} releases`, image, 12);
