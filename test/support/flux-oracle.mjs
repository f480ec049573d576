// What Flux would deploy, by `flux build`, Helm and Kustomize alone. It shares no code with rollstamp.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, parseAllDocuments } from "yaml";

const OWNER_LABEL = /^kustomize\.toolkit\.fluxcd\.io\/name(space)?$/;
const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isOfGroup = (group) => (object) => object.apiVersion.startsWith(`${group}.toolkit.fluxcd.io/`);

export const objectsOf = (text) =>
  parseAllDocuments(text, { merge: true, uniqueKeys: false })
    .map((document) => document.toJS({ maxAliasCount: -1 }))
    .filter(Boolean);

function merge(under, over) {
  if (!isMap(under) || !isMap(over)) return over;
  return { ...under, ...Object.fromEntries(Object.keys(over).map((key) => [key, merge(under[key], over[key])])) };
}

function withoutOwnerLabels(object) {
  const labels = Object.entries(object.metadata.labels).filter(([key]) => !OWNER_LABEL.test(key));
  if (labels.length > 0) object.metadata.labels = Object.fromEntries(labels);
  else delete object.metadata.labels;
  return object;
}

export class FluxOracle {
  releases = new Map();

  /** `chartOf(release, sources)` gives a chart's folder, or nothing to leave that release out. */
  constructor(env, chartOf) {
    Object.assign(this, { env, chartOf });
  }

  inScratch(files, program, ...args) {
    const cwd = fs.mkdtempSync(join(tmpdir(), "flux-oracle-"));
    try {
      for (const [name, text] of Object.entries(files)) fs.writeFileSync(join(cwd, name), text);
      return execFileSync(program, args, { cwd, env: this.env, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 });
    } finally {
      fs.rmSync(cwd, { recursive: true });
    }
  }

  /** `flux build` writes into `root`, and undoes that. It skips `substituteFrom`, so those variables are passed inline. */
  build(root, kustomization, dataOf = () => ({})) {
    const { metadata, spec } = kustomization;
    const { substituteFrom = [], substitute } = spec.postBuild ?? {};
    const variables = Object.assign({}, ...substituteFrom.map((each) => dataOf(metadata.namespace, each)), substitute);
    const file = JSON.stringify({ ...kustomization, spec: { ...spec, postBuild: { substitute: variables } } });
    const args = ["build", "kustomization", metadata.name, `--namespace=${metadata.namespace}`, "--dry-run"];
    const paths = [`--path=${join(root, spec.path ?? ".")}`, "--kustomization-file=own.yaml"];
    return objectsOf(this.inScratch({ "own.yaml": file }, "flux", ...args, ...paths)).map(withoutOwnerLabels);
  }

  install({ metadata, spec }, chart, dataOf) {
    const namespace = spec.targetNamespace ?? metadata.namespace;
    const name = spec.releaseName ?? [spec.targetNamespace, metadata.name].filter(Boolean).join("-");
    const entries = (spec.valuesFrom ?? [])
      .map((each) => ({ ...each, text: dataOf(metadata.namespace, each)[each.valuesKey ?? "values.yaml"] }))
      .filter(({ text }) => text);
    const files = entries.filter(({ targetPath }) => !targetPath).map(({ text }) => parse(text));
    const sets = entries
      .filter(({ targetPath }) => targetPath)
      .map(({ targetPath, text }) => `--set=${targetPath}=${text}`);
    const values = JSON.stringify([...files, spec.values ?? {}].reduce(merge, {}));
    const args = ["template", name, chart, `--namespace=${namespace}`, "--skip-tests", "--values=values.yaml", ...sets];
    const key = JSON.stringify([args, values]);
    if (!this.releases.has(key)) this.releases.set(key, this.inScratch({ "values.yaml": values }, "helm", ...args));
    const postRender = (text, { kustomize }) =>
      this.inScratch(
        { "all.yaml": text, "kustomization.yaml": JSON.stringify({ resources: ["all.yaml"], ...kustomize }) },
        "kustomize",
        "build",
      );
    const objects = objectsOf((spec.postRenderers ?? []).reduce(postRender, this.releases.get(key)));
    return objects.map((object) => merge({ metadata: { namespace } }, object));
  }

  /** Every object of the cluster that starts at the folder `entry`. */
  deploy(root, entry) {
    const objects = [];
    const dataOf = (namespace, { kind, name }) => {
      const { data = {}, stringData } =
        objects.find(
          (each) => each.kind === kind && each.metadata.name === name && each.metadata.namespace === namespace,
        ) ?? {};
      const decode = (text) => (kind === "Secret" ? Buffer.from(text, "base64").toString() : text);
      return { ...Object.fromEntries(Object.entries(data).map(([key, text]) => [key, decode(text)])), ...stringData };
    };
    const metadata = { name: "flux-system", namespace: "flux-system" };
    const spec = { path: entry, sourceRef: { kind: "GitRepository", name: "flux-system" } };
    const queue = [{ apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization", metadata, spec }];
    for (const kustomization of queue) {
      const built = this.build(root, kustomization, dataOf);
      objects.push(...built);
      queue.push(...built.filter(isOfGroup("kustomize")).filter((each) => each.metadata.name !== "flux-system"));
    }
    const sources = objects.filter(isOfGroup("source"));
    const installed = objects.filter(isOfGroup("helm")).flatMap((release) => {
      const chart = this.chartOf(release, sources);
      return chart ? this.install(release, chart, dataOf) : [];
    });
    return [...objects, ...installed];
  }
}
