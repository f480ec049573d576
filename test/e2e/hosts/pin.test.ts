import { expect, test } from "vitest";
import { containersSee } from "../../support/container-view.js";
import { helmEnvironment } from "../../support/helm.js";
import { envFrom, object, objectsIn, stream, workload } from "../../support/manifests.js";
import { isCopy, seenAt, version, versionObjects } from "../../support/pin.js";
import { edit, folder, kubectlReads, ok, read, rollstamp, shell } from "../../support/run.js";

const BUILD = "kustomize build --enable-alpha-plugins --enable-exec";
const FUNCTION = { annotations: { "config.kubernetes.io/function": "exec: {path: rollstamp}" } };

const named = (all, name) => all.find(({ kind, metadata }) => kind === "Deployment" && metadata.name.endsWith(name));
const seenBy = (all, name = "web") => containersSee(named(all, name).spec.template.spec, all);
const withoutDigits = (all) =>
  JSON.parse(JSON.stringify(all.filter((each) => !isCopy(each))).replace(/(app|db)-[\da-f]{10}"/g, '$1"'));

function overlays(pin) {
  const generated = [{ name: "generated", literals: ["k=v"] }];
  return folder({
    "base/kustomization.yaml": stream({ resources: ["all.yaml"], configMapGenerator: generated }),
    "base/all.yaml": version("one") + stream(workload("other", { container: envFrom("generated") })),
    "prod/kustomization.yaml": stream({
      resources: ["../base"],
      namespace: "shop",
      namePrefix: "p-",
      transformers: ["rollstamp.yaml"],
    }),
    "prod/rollstamp.yaml": stream(object("v1", "ConfigMap", "rollstamp", { data: { pin: String(pin) } }, FUNCTION)),
    "outer/kustomization.yaml": stream({ resources: ["../prod"], namespace: "outer", nameSuffix: "-o" }),
  });
}

test("the Kustomize function adds copies and changes nothing else, also after an edit", async () => {
  const [plain, pinned] = [overlays(false), overlays(true)];
  for (const level of ["one", "two"]) {
    for (const cwd of [plain, pinned]) edit(cwd, "base/all.yaml", "one", level);
    const [without, output] = await Promise.all([plain, pinned].map((cwd) => ok(shell(`${BUILD} prod`, { cwd }))));
    const all = objectsIn(output);
    expect(withoutDigits(all)).toEqual(objectsIn(without));
    expect(seenBy(all.filter((each) => isCopy(each) || each.spec))).toEqual(seenAt(level));
    expect(seenBy(all, "other")).toEqual({ main: { $k: "v" } });

    const piped = await ok(rollstamp(["--pin"], { input: without }));
    expect(all.filter(isCopy)).toEqual(
      expect.arrayContaining(
        objectsIn(piped)
          .filter(isCopy)
          .filter(({ metadata }) => !metadata.name.includes("generated")),
      ),
    );
  }
});

test("a kustomization around the function renames a copy together with its references", async () => {
  const all = objectsIn(await ok(shell(`${BUILD} outer`, { cwd: overlays(true) })));
  expect(all.filter(isCopy).map(({ metadata }) => metadata.namespace)).toEqual(["outer", "outer"]);
  expect(
    seenBy(
      all.filter((each) => isCopy(each) || each.spec),
      "web-o",
    ),
  ).toEqual(seenAt("one"));
});

test.each([
  ["JSON objects", (all) => all.map((each) => JSON.stringify(each, undefined, 2)).join("\n")],
  ["JSON, then YAML", ([first, ...rest]) => `${JSON.stringify(first)}\n${stream(...rest)}`],
  ["a JSON List", (items) => JSON.stringify({ apiVersion: "v1", kind: "List", items })],
  ["a YAML List with CRLF", (items) => stream({ apiVersion: "v1", kind: "List", items }).replaceAll("\n", "\r\n")],
])("kubectl reads the copies that are added to %s", async (_, write) => {
  const input = write(versionObjects("one").reverse());
  const [plain, pinned] = await Promise.all(
    [[], ["--pin"]].map(async (flags) => kubectlReads(await ok(rollstamp(flags, { input })))),
  );
  expect(withoutDigits(pinned)).toEqual(plain);
  expect(seenBy(pinned.filter((each) => isCopy(each) || each.spec))).toEqual(seenAt("one"));
});

test.each([3, 4])("Helm %i: only Helm 4 keeps copies, and Helm 3 warns of a canary", async (major) => {
  const cwd = folder({
    "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0",
    "templates/all.yaml": version("one", { kind: "StatefulSet", annotations: { "rollstamp/canary": "true" } }),
    log: "",
  });
  const env = await helmEnvironment(major);
  const render = async (...flags) => {
    const args = flags.map((flag) => `--post-renderer-args=${flag}`).join(" ");
    return objectsIn(await ok(shell(`helm template shop . --post-renderer rollstamp ${args}`, { cwd, env })));
  };
  const all = await render("--pin", "--log-file=log");
  expect(withoutDigits(all)).toEqual(await render());
  const policies = all.filter(isCopy).map(({ metadata }) => metadata.annotations["helm.sh/resource-policy"]);
  expect(policies).toEqual(Array(2).fill(major === 4 ? "keep" : undefined));
  expect(read(cwd, "log").includes("Helm 3 deletes the old copies")).toBe(major === 3);
});

test("the Argo CD plugin pins when the Application sets PIN", async () => {
  const cwd = folder({ "all.yaml": version("one") });
  const render = async (env) => objectsIn(await ok(rollstamp(["argocd-plugin"], { cwd, env })));
  const all = await render({ ARGOCD_ENV_PIN: "true" });
  expect(withoutDigits(all)).toEqual(await render({}));
  expect(seenBy(all.filter((each) => isCopy(each) || each.spec))).toEqual(seenAt("one"));
});
