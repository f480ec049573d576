import { describe, expect, test } from "vitest";
import { graph, stamp } from "../../../src/index.js";
import * as m from "../../support/manifests.js";

const { configMap, envFrom, envKey, expectedStamp, mounted, secret, stamped, stream, workload } = m;

describe("the stored format", () => {
  const password = { password: "hunter2" };
  test.each([
    { data: { "app.yaml": "port: 8080\n", LOG_LEVEL: "info" }, stamp: "v1-9b288878beb4945a058bbf1f87348994" },
    { data: { LOG_LEVEL: "info" }, stamp: "v1-8797291c776ce1f3daaafc49e40a7e9a" },
    { data: { EMPTY: "" }, stamp: "v1-5ac5d6ab6e369637e5d0269cbafa3a0c" },
    { data: { EMPTY: null }, stamp: "v1-5ac5d6ab6e369637e5d0269cbafa3a0c" },
    { data: password, stamp: "v1-3ea7d3e6df838c87dead370670e344cc" },
    { data: password, secretKey: "0123456789abcdef", stamp: "v1k-765816976a3f1236e8118b60767cc42b" },
    { data: {}, stamp: undefined },
  ])("$data gives $stamp", ({ data, secretKey, stamp }) => {
    const { stamps } = stamped([secret("db", data), workload("app", { container: m.envFromSecret("db") })], {
      secretKey,
    });
    expect(stamps["secret.rollstamp/db"]).toBe(stamp);
  });

  test.each([
    { name: "a".repeat(63), key: "a".repeat(63) },
    { name: "a".repeat(64), key: `${"a".repeat(54)}-ffe054fe` },
  ])("a name of $name.length characters fits an annotation's key", ({ name, key }) => {
    const { stamps } = stamped([configMap(name, { a: "1" }), workload("app", { container: envFrom(name) })]);
    expect(Object.keys(stamps)).toEqual([`configmap.rollstamp/${key}`]);
  });
});

describe("what a pod sees", () => {
  const values = { a: "1", b: "2", c: "3", bin: "\0" };
  const source = { ...configMap("cm", { a: "1", b: "2", c: "3" }), binaryData: { bin: "AA==" } };
  const whole = { configMap: { name: "cm" } };
  const items = [
    { key: "a", path: "dir/one" },
    { key: "b", path: "two" },
  ];
  const some = { configMap: { name: "cm", items } };
  const all = ["a", "b", "c", "bin"];
  const reloads = { annotations: { "rollstamp/reloads-files": "true" } };

  test.each([
    { name: "envFrom, less binaryData", use: { container: envFrom("cm") }, keys: ["a", "b", "c"] },
    { name: "one variable", use: { container: envKey("cm", "b") }, keys: ["b"] },
    { name: "a variable from binaryData", use: { container: envKey("cm", "bin", { optional: true }) }, keys: [] },
    { name: "an init container", use: { pod: { initContainers: [{ name: "i", ...envKey("cm", "c") }] } }, keys: ["c"] },
    {
      name: "an ephemeral container",
      use: { pod: { ephemeralContainers: [{ name: "e", ...envFrom("cm") }] } },
      keys: [],
    },
    { name: "a volume", use: mounted(whole), keys: all },
    { name: "a volume with items", use: mounted(some), keys: ["a", "b"] },
    { name: "a projected source", use: mounted({ projected: { sources: [whole] } }), keys: all },
    { name: "projected items", use: mounted({ projected: { sources: [some] } }), keys: ["a", "b"] },
    { name: "an unmounted volume", use: mounted(whole, []), keys: all },
    { name: "subPaths", use: mounted(whole, [{ subPath: "a" }, { subPath: "./c" }]), keys: ["a", "c"] },
    { name: "a subPath beside a whole mount", use: mounted(whole, [{ subPath: "a" }, {}]), keys: all },
    { name: "a subPath to an item's folder", use: mounted(some, [{ subPath: "dir" }]), keys: ["a"] },
    { name: "a subPath that only starts alike", use: mounted(some, [{ subPath: "di" }]), keys: [] },
    { name: "subPathExpr", use: mounted(whole, [{ subPathExpr: "$(POD)" }]), keys: all },
    ...["", ".", "..data/a"].map((subPath) => ({
      name: `subPath "${subPath}"`,
      use: mounted(whole, [{ subPath }]),
      keys: all,
    })),
    { name: "the union of uses", use: { pod: mounted(some).pod, container: envKey("cm", "c") }, keys: ["a", "b", "c"] },
    { name: "reloads-files, a volume", use: { ...mounted(whole), ...reloads }, keys: [] },
    { name: "reloads-files, a subPath", use: { ...mounted(whole, [{}, { subPath: "b" }]), ...reloads }, keys: ["b"] },
    { name: "reloads-files, a variable", use: { container: envKey("cm", "a"), ...reloads }, keys: ["a"] },
  ])("$name", ({ use, keys }) => {
    const { stamps, codes } = stamped([source, workload("app", use)]);
    expect(stamps["configmap.rollstamp/cm"]).toBe(
      expectedStamp(Object.fromEntries(keys.map((key) => [key, values[key]]))),
    );
    expect(codes).toEqual([]);
  });

  test.each([
    { container: m.secretKey("s", "a") },
    mounted({ secret: { secretName: "s" } }),
    mounted({ projected: { sources: [{ secret: { name: "s" } }] } }),
  ])("a Secret's stringData beats its data (%#)", (use) => {
    const source = { ...secret("s", { a: "new" }), data: { a: m.base64("old") } };
    expect(stamped([source, workload("app", use)]).stamps).toEqual({
      "secret.rollstamp/s": expectedStamp({ a: "new" }),
    });
  });

  const drivers = ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"];
  test.each([
    { pod: { imagePullSecrets: [{ name: "s" }] } },
    mounted({ csi: { nodePublishSecretRef: { name: "s" } } }),
    mounted({ azureFile: { secretName: "s" } }),
    ...drivers.map((driver) => mounted({ [driver]: { secretRef: { name: "s" } } })),
  ])("a credential of the kubelet is in the graph and in no view (%#)", (use) => {
    const objects = [secret("s", { a: "1" }), workload("app", use)];
    expect(stamped(objects).stamps).toEqual({});
    expect(graph(stream(...objects))).toMatchObject({ unused: [], workloads: [{ uses: [{ found: true, keys: [] }] }] });
  });

  test("keys that name a property of every object are keys like any other", () => {
    const source = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: cm}\ndata:\n  __proto__: a\n  constructor: b\n";
    const { text } = stamp(source + stream(workload("app", { container: envFrom("cm") })));
    expect(text).toContain(expectedStamp({ ["__proto__"]: "a", constructor: "b" }));
  });
});

describe("when there is no source", () => {
  const old = { "configmap.rollstamp/cm": "v1-old" };
  test.each([
    { name: "required: kept, with a warning", container: envFrom("cm"), stamps: old, codes: ["missing-source"] },
    { name: "optional: removed", container: envFrom("cm", { optional: true }), stamps: {} },
    { name: "external: kept", container: envFrom("cm"), settings: { external: ["configmap/c*"] }, stamps: old },
    {
      name: "optional and external: kept",
      container: envFrom("cm", { optional: true }),
      settings: { external: ["cm/cm"] },
      stamps: old,
    },
    { name: "ignored: removed", container: envFrom("cm"), settings: { ignore: ["configmap/cm"] }, stamps: {} },
    { name: "no longer referenced: removed", container: {}, stamps: {} },
  ])("$name", ({ container, settings, stamps, codes = [] }) => {
    const result = stamped([workload("app", { container, podAnnotations: old })], settings);
    expect([result.stamps, result.codes]).toEqual([stamps, codes]);
  });

  test.each([
    { container: envFrom("setings"), code: "missing-source", hint: "did you mean configmap/settings?" },
    { container: m.envFromSecret("settings"), code: "missing-source", hint: "did you mean configmap/settings?" },
    { container: envKey("settings", "LEVL"), code: "missing-key", hint: "did you mean LEVEL?" },
  ])("$code names a near miss", ({ container, code, hint }) => {
    const { diagnostics } = stamped([configMap("settings", { LEVEL: "1" }), workload("app", { container })]);
    expect(diagnostics).toMatchObject([{ code, hint: expect.stringContaining(hint) }]);
  });
});

describe("finding the source", () => {
  const source = (namespace) => configMap("cm", { from: namespace ?? "none" }, { namespace });
  const app = (namespace?) => workload("app", { namespace, container: envFrom("cm") });

  test.each([
    { name: "its own namespace wins", sources: [undefined, "a", "b"], in: "a", from: "a" },
    { name: "then one with none", sources: [undefined, "b"], in: "a", from: "none" },
    { name: "two stated namespaces never match", sources: ["b"], in: "a", from: undefined },
    { name: "a workload with none takes the only one", sources: ["b"], in: undefined, from: "b" },
    { name: "-n places the workload", sources: ["a", "b"], in: undefined, namespace: "b", from: "b" },
    { name: "-n places the source", sources: [undefined], in: "a", namespace: "b", from: undefined },
  ])("$name", ({ sources, in: own, namespace, from }) => {
    const { stamps } = stamped([...sources.map(source), app(own)], { namespace });
    expect(stamps["configmap.rollstamp/cm"]).toBe(from && expectedStamp({ from }));
  });

  test("several namespaces are ambiguous to a workload with none", () => {
    expect(m.failureOf(() => stamped([source("a"), source("b"), app()]))?.code).toBe("ambiguous-source");
  });

  test("in one stream the last definition wins", () => {
    const { stamps, codes } = stamped([configMap("cm", { a: "1" }), app(), configMap("cm", { a: "2" })]);
    expect([stamps, codes]).toEqual([{ "configmap.rollstamp/cm": expectedStamp({ a: "2" }) }, ["duplicate-source"]]);
  });

  const files = (appAt, staging = "staging") => [
    { name: "envs/prod/cm.yaml", text: stream(configMap("cm", { env: "prod" })) },
    { name: "envs/staging/cm.yaml", text: stream(configMap("cm", { env: staging })) },
    { name: appAt, text: stream(app()) },
  ];

  test("across files the nearest folder wins", () => {
    expect(stamp(files("envs/prod/apps/app.yaml")).files[2].text).toContain(expectedStamp({ env: "prod" }));
  });

  test("a tie names both places", () => {
    expect(m.failureOf(() => stamp(files("envs/pro/app.yaml")))).toMatchObject({
      code: "ambiguous-source",
      message: expect.stringMatching(/envs\/prod\/cm.yaml:2.*envs\/staging\/cm.yaml:2/),
    });
  });

  test("equal definitions are no tie", () => {
    expect(stamp(files("app.yaml", "prod")).files[2].text).toContain(expectedStamp({ env: "prod" }));
  });
});
