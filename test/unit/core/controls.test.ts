import { describe, expect, test } from "vitest";
import { check, graph, stamp } from "../../../src/index.js";
import * as m from "../../support/manifests.js";

const { configMap, envFrom, expectedStamp, secret, stamped, stream, workload } = m;
const data = { a: "1", "notes.md": "2" };
const both = { envFrom: [{ configMapRef: { name: "dash-1" } }, { secretRef: { name: "tls" } }] };
const [DASH, TLS] = ["configmap.rollstamp/dash-1", "secret.rollstamp/tls"];
const all = { [DASH]: expectedStamp(data), [TLS]: expectedStamp(data) };
const old = { [DASH]: "v1-old" };

function scene({ app = undefined, source = undefined, podAnnotations = old }) {
  return [
    configMap("dash-1", data, { annotations: source }),
    secret("tls", data),
    secret("ca", data, { namespace: "certs" }),
    workload("app", { container: both, namespace: "shop", annotations: app, podAnnotations }),
  ];
}

describe.each([
  { name: "a disabled workload", app: { "rollstamp/enabled": "false" }, rule: { enabled: false }, stamps: {} },
  { name: "opting in", app: { "rollstamp/enabled": "true" }, rule: { enabled: true }, optIn: true, stamps: all },
  {
    name: "a disabled source",
    source: { "rollstamp/enabled": "false" },
    rule: { enabled: false },
    stamps: { [TLS]: all[TLS] },
  },
  {
    name: "ignore",
    app: { "rollstamp/ignore": "configmap/dash-*, secret/other" },
    rule: { ignore: ["configmap/dash-*"] },
    stamps: { [TLS]: all[TLS] },
  },
  {
    name: "extra",
    app: { "rollstamp/extra": "secret/certs/ca" },
    rule: { extra: ["secret/certs/ca"] },
    stamps: { ...all, "secret.rollstamp/certs_ca": expectedStamp(data) },
  },
  {
    name: "ignore-keys",
    source: { "rollstamp/ignore-keys": "build-time, *.md" },
    rule: { ignoreKeys: ["*.md"] },
    stamps: { ...all, [DASH]: expectedStamp({ a: "1" }) },
  },
])("$name", ({ app, source, rule, optIn, stamps }) => {
  test("by annotation", () => {
    const result = stamped(scene({ app, source }), { optIn });
    expect([result.stamps, result.codes]).toEqual([stamps, []]);
  });
  test("by rule", () => {
    const rules = [{ match: app ? "deployment/shop/a*" : "configmap/dash-?", ...rule }];
    expect(stamped(scene({}), { optIn, rules }).stamps).toEqual(stamps);
  });
});

test.each([
  { settings: { optIn: true }, reason: "it has not opted in" },
  { settings: { kinds: ["daemonset"] }, reason: "it is outside --kinds" },
  { settings: { onlyNamespaces: ["other"] }, reason: "it is outside --only-namespaces" },
])("narrowing by $settings touches nothing, and graph says why", ({ settings, reason }) => {
  const text = stream(...scene({}));
  expect(stamp(text, settings).text).toBe(text);
  expect(graph(text, settings)).toMatchObject({ workloads: [], leftOut: [{ name: "app", reason }] });
});

test("graph says why a source is left out", () => {
  const [dash] = graph(stream(...scene({ app: { "rollstamp/ignore": "configmap/*" } }))).workloads[0].uses;
  expect(dash.leftOut).toContain("rollstamp/ignore");
});

test.each([
  { app: { "rollstamp/enable": "false" }, code: "unknown-annotation", hint: "did you mean rollstamp/enabled?" },
  { source: { "rollstamp/ignore-key": "a" }, code: "unknown-annotation", hint: "did you mean rollstamp/ignore-keys?" },
  { app: { "rollstamp/enabled": "no" }, code: "bad-annotation", hint: 'write "true" or "false"' },
  { app: { "rollstamp/ignore": "dash-1" }, code: "bad-annotation", hint: "write KIND/GLOB, …" },
  { app: { "rollstamp/ignore-keys": "a" }, code: "bad-annotation", hint: "move it to the metadata of the source" },
  {
    podAnnotations: { "rollstamp/enabled": "false" },
    code: "bad-annotation",
    hint: "move it to the metadata of the workload",
  },
])("an annotation that would do nothing is a warning: $hint", ({ code, hint, ...where }) => {
  expect(stamped(scene(where))).toMatchObject({ stamps: all, diagnostics: [{ code, hint }] });
});

test("checksums are dropped only from templates that get a stamp", () => {
  const podAnnotations = { "checksum/config": "abc", team: "a" };
  const objects = [...scene({ podAnnotations }), workload("bare", { podAnnotations })];
  const [app, bare] = m.objectsIn(stamped(objects, { dropChecksums: true }).text).slice(-2);
  expect(app.spec.template.metadata.annotations).toEqual({ team: "a", ...all });
  expect(bare.spec.template.metadata.annotations).toEqual(podAnnotations);
});

describe("keyed stamps", () => {
  const secretKey = "0123456789abcdef";
  test("key only Secrets", () => {
    expect(stamped(scene({}), { secretKey }).stamps).toEqual({ ...all, [TLS]: expectedStamp(data, secretKey) });
  });
  test("are never downgraded", () => {
    expect(m.failureOf(() => stamp(stamped(scene({}), { secretKey }).text))?.code).toBe("key-required");
  });
  test("need 16 bytes", () => {
    expect(m.failureOf(() => stamped(scene({}), { secretKey: secretKey.slice(1) }))?.code).toBe("bad-key");
  });
});

describe("the canary's hold", () => {
  const hold = { type: "RollingUpdate", rollingUpdate: { partition: 2147483647 } };
  const set = (updateStrategy, canary = "true") => [
    configMap("cm", data),
    workload("app", {
      kind: "StatefulSet",
      container: envFrom("cm"),
      annotations: { "rollstamp/canary": canary },
      spec: { updateStrategy },
    }),
  ];
  const rolling = (rollingUpdate) => ({ type: "RollingUpdate", rollingUpdate });

  test.each([
    { name: "is added", before: undefined, after: hold },
    { name: "replaces a partition", before: rolling({ partition: 2 }), after: hold },
    {
      name: "keeps its neighbours",
      before: rolling({ maxUnavailable: 2 }),
      after: rolling({ maxUnavailable: 2, ...hold.rollingUpdate }),
    },
    { name: "is removed", canary: "false", before: hold, after: { type: "RollingUpdate" } },
    {
      name: "spares another partition",
      canary: "false",
      before: rolling({ partition: 0 }),
      after: rolling({ partition: 0 }),
    },
  ])("$name", ({ before, canary, after }) => {
    const { text, codes } = stamped(set(before, canary));
    expect([m.objectsIn(text)[1].spec.updateStrategy, codes]).toEqual([after, []]);
    expect(stamp(text).text).toBe(text);
  });

  test("is seen by check", () => {
    const lowered = stamped(set(undefined)).text.replace("2147483647", "3");
    expect(check(lowered).stale).toMatchObject([{ changes: [{ subject: "the canary hold" }] }]);
  });

  test("is an error with OnDelete", () => {
    expect(m.failureOf(() => stamped(set({ type: "OnDelete" })))?.code).toBe("canary-on-delete");
  });
});
