// A workload whose config has a version, and what its pods would read in a real cluster.
import { expect } from "vitest";
import { containersSee } from "./container-view.js";
import { configMap, envKey, mounted, secret, stream, workload } from "./manifests.js";

export const isCopy = ({ metadata }) => metadata.labels?.["rollstamp/copy"] === "true";

export function versionObjects(version, { name = "web", spec = {}, ...options } = {}) {
  const { container, pod } = mounted({ secret: { secretName: "db" } });
  return [
    configMap("app", { level: version, unread: "x" }),
    secret("db", { password: `secret-${version}` }),
    workload(name, {
      container: { ...container, ...envKey("app", "level") },
      pod,
      ...options,
      spec: options.kind === "DaemonSet" ? spec : { replicas: 2, ...spec },
    }),
  ];
}

export const version = (name, options?) => stream(...versionObjects(name, options));
export const seenAt = (name) => ({ main: { $V: name, "/v0/password": `secret-${name}` } });

export async function sourcesIn(space) {
  const [configMaps, secrets] = await Promise.all(["configmaps", "secrets"].map(space.get));
  return [
    ...configMaps.items.map((each) => ({ ...each, kind: "ConfigMap" })),
    ...secrets.items.map((each) => ({ ...each, kind: "Secret" })),
  ];
}

/** The versions whose ConfigMap copies are in the cluster. Their Secret copies must be there too, and no others. */
export async function versionsKept(space) {
  const copies = (await sourcesIn(space)).filter(isCopy);
  const levels = copies.flatMap(({ data }) => data.level ?? []).sort();
  const passwords = copies.flatMap(({ data }) => (data.password ? atob(data.password) : [])).sort();
  expect(passwords).toEqual(levels.map((level) => `secret-${level}`));
  return levels;
}

/** What each pod would read if it started now. */
export async function podsSee(space) {
  const [pods, sources] = await Promise.all([space.pods(), sourcesIn(space)]);
  return pods.map(({ spec }) => containersSee(spec, sources));
}

export async function expectPodsAt(space, name) {
  await space.settle();
  await expect.poll(() => podsSee(space)).toEqual([seenAt(name), seenAt(name)]);
}

export async function pinned(space, input) {
  const { status, stdout, stderr } = await space.rollstamp(["--pin"], { input });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return stdout;
}

export async function deployVersions(space, names, options?, ...flags) {
  for (const name of names) {
    await space.apply(await pinned(space, version(name, options)), ...flags);
    await space.settle();
  }
}
