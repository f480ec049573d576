import { describe, expect, test } from "vitest";
import { liveSources } from "../../../src/core/objects/live.js";
import { readGraph } from "../../../src/core/pipeline.js";
import { readLiveSource, sourceFindings } from "../../../src/core/verify/sources.js";
import * as m from "../../support/manifests.js";
import { read, ROOT } from "../../support/run.js";

const { configMap, expectedStamp, object, secret, stamped, workload } = m;
const REFLECTOR = "reflector.v1.k8s.emberstack.com/";
const REPLICATOR = "replicator.v1.mittwald.de/";
const inShop = (container, more) => workload("app", { namespace: "shop", container, ...more });
const fixture = (path) => stamped(m.objectsIn(read(ROOT, `fixtures/producers/${path}.yaml`)));

test.each([
  "cluster-external-secret/in",
  "vault-pki-secret/in",
  "kruise-env-from-stamp/in",
  "reflector-mirror/key-reader",
])("%s gets no warning", (path) => expect(fixture(path).codes).toEqual([]));

test.each(["bundle-source-content", "reflector-mirror"])("in %s, the edit changes a stamp", (name) => {
  const [before, after] = ["before", "after"].map((side) => m.stampsIn(fixture(`${name}/${side}`).text));
  expect(m.moved(before, after)).toEqual(["web"]);
});

describe("a mirror", () => {
  const data = { token: "t", other: "o" };
  const origin = (annotations) => secret("origin", data, { namespace: "infra", annotations });
  const mirror = (annotation, own = {}) =>
    secret("copy", own, { namespace: "shop", annotations: { [annotation]: "infra/origin" } });
  const reflection = mirror(`${REFLECTOR}reflects`);
  const reader = inShop(m.secretKey("copy", "token"));

  test.each([`${REFLECTOR}reflects`, `${REPLICATOR}replicate-from`])("by %s has its origin's keys", (annotation) => {
    expect(stamped([origin(), mirror(annotation, { token: "" }), reader])).toMatchObject({
      stamps: { "secret.rollstamp/copy": expectedStamp({ token: "t" }) },
      codes: [],
    });
  });

  test.each([
    [`${REFLECTOR}reflects`, data],
    [`${REPLICATOR}replicate-from`, { ...data, own: "x" }],
  ])("by %s with a key of its own holds %j", (annotation, held) => {
    const { stamps } = stamped([origin(), mirror(annotation, { own: "x" }), inShop(m.envFromSecret("copy"))]);
    expect(stamps).toEqual({ "secret.rollstamp/copy": expectedStamp(held) });
  });

  test("of a Secret has a keyed stamp", () => {
    const secretKey = "0123456789abcdef";
    const { stamps } = stamped([origin(), reflection, reader], { secretKey });
    expect(stamps).toEqual({ "secret.rollstamp/copy": expectedStamp({ token: "t" }, secretKey) });
  });

  test("of a producer's Secret has that producer's stamp", () => {
    const spec = { encryptedData: { token: "A", other: "B" } };
    const sealed = object("bitnami.com/v1alpha1", "SealedSecret", "origin", { spec }, { namespace: "infra" });
    const { stamps, codes } = stamped([sealed, reflection, reader]);
    const stamp = expectedStamp({ token: '{"encryptedData":"A"}' });
    expect([stamps, codes]).toEqual([{ "sealedsecret.rollstamp/infra_origin": stamp }, []]);
    expect(stamped([sealed, reflection, reader], { ignore: ["secret/copy"] }).stamps).toEqual({});
  });

  test("without its origin keeps its stamp, and says so", () => {
    const podAnnotations = { "secret.rollstamp/copy": "v1-old" };
    const objects = [reflection, inShop(m.secretKey("copy", "token"), { podAnnotations })];
    expect(stamped(objects)).toMatchObject({ stamps: podAnnotations, codes: ["missing-source"] });
    expect(stamped(objects, { external: ["secret/copy"] }).codes).toEqual([]);
  });

  test("of its own mirror is never filled", () => {
    const { codes } = stamped([origin({ [`${REFLECTOR}reflects`]: "shop/copy" }), reflection, reader]);
    expect(codes).toEqual(["missing-key"]);
  });

  const auto = { [`${REFLECTOR}reflection-allowed`]: "true", [`${REFLECTOR}reflection-auto-enabled`]: "true" };
  test.each([
    [auto, true],
    [{ ...auto, [`${REFLECTOR}reflection-auto-namespaces`]: "dev, sh.*" }, true],
    [{ ...auto, [`${REFLECTOR}reflection-allowed-namespaces`]: "sho" }, false],
    [{ [`${REFLECTOR}reflection-allowed`]: "true" }, false],
    [{ [`${REPLICATOR}replicate-to`]: "dev,shop" }, true],
    [{ [`${REPLICATOR}replicate-to`]: "dev" }, false],
    [{ [`${REPLICATOR}replicate-to-matching`]: "team=a" }, true],
  ])("is created by %j: %s", (annotations, isCreated) => {
    const { stamps, codes } = stamped([origin(annotations), inShop(m.envFromSecret("origin"))]);
    const created = [{ "secret.rollstamp/origin": expectedStamp(data) }, []];
    expect([stamps, codes]).toEqual(isCreated ? created : [{}, ["missing-source"]]);
  });
});

describe("a Bundle", () => {
  const bundle = (sources, target) =>
    object("trust.cert-manager.io/v1alpha1", "Bundle", "trust", {
      spec: { sources, target: { configMap: { key: "ca" }, ...target } },
    });
  const reader = inShop(m.envFrom("trust"));
  const defaults = [{ useDefaultCAs: true }];
  const own = { "bundle.rollstamp/trust": "v1-454c2807bd67a5f1b8573239723560b5" };
  const data = { "ca.crt": "root", note: "n" };
  const root = (namespace) => configMap("root", data, { namespace, labels: { ca: "yes" } });
  const behind = (objects, settings) => {
    const { stamps } = stamped([...objects, reader], settings);
    return Object.fromEntries(Object.entries(stamps).filter(([key]) => !key.startsWith("bundle.")));
  };

  test.each([
    [{ name: "root", key: "ca.crt" }, { "ca.crt": "root" }],
    [{ selector: { matchLabels: { ca: "yes" } }, includeAllKeys: true }, data],
    [{ selector: { matchExpressions: [{ key: "ca", operator: "In", values: ["yes"] }] }, key: "note" }, { note: "n" }],
    [{ selector: { matchExpressions: [{ key: "ca", operator: "DoesNotExist" }] }, key: "note" }, undefined],
  ])("that takes %j brings its stamp", (from, view) => {
    expect(behind([root("cert-manager"), root("other"), bundle([{ configMap: from }])])).toEqual({
      "configmap.rollstamp/cert-manager_root": view && expectedStamp(view),
    });
  });

  test("that takes a Secret brings a keyed stamp", () => {
    const secretKey = "0123456789abcdef";
    const objects = [secret("root", data, { namespace: "pki" }), bundle([{ secret: { name: "root", key: "note" } }])];
    expect(behind(objects, { secretKey })).toEqual({
      "secret.rollstamp/pki_root": expectedStamp({ note: "n" }, secretKey),
    });
  });

  const selecting = { namespaceSelector: { matchLabels: { trust: "yes" } } };
  const unrelated = { "configmap.rollstamp/trust": expectedStamp({ a: "1" }) };
  test.each([
    [{}, {}, own],
    [{}, selecting, own],
    [{ a: "1" }, {}, { ...own, ...unrelated }],
    [{ a: "1" }, selecting, unrelated],
  ])("behind a ConfigMap with %j and the target %j", (held, target, stamps) => {
    const placeholder = configMap("trust", held, { namespace: "shop" });
    expect(stamped([placeholder, bundle(defaults, target), reader]).stamps).toEqual(stamps);
  });

  test.each([
    [{ key: "jks" }, '{"key":"jks"}'],
    [{ key: "jks", password: "changeit" }, '{"key":"jks","password":"changeit"}'],
  ])("with the JKS format %j is hashed as written", (jks, json) => {
    const spec = `{"additionalFormats":{"jks":${json}},"key":"ca","sources":[{"useDefaultCAs":true}]}`;
    const { stamps } = stamped([bundle(defaults, { additionalFormats: { jks } }), reader]);
    expect(stamps).toEqual({ "bundle.rollstamp/trust": expectedStamp({ spec }) });
  });

  test.each([
    [undefined, []],
    ["changeit", []],
    ["another", ["source-drift"]],
  ])("written with the JKS password %s, and live with the default, has the findings %j", (password, codes) => {
    const withPassword = (password) => bundle(defaults, { additionalFormats: { jks: { key: "jks", password } } });
    const { text, stamps } = stamped([withPassword(password), reader]);
    const [use] = readGraph([{ name: "in", text }], {}).nodes[0].uses;
    const cluster = {
      source: () => readLiveSource(configMap("trust", { ca: "pem" }, { namespace: "shop" })),
      product: () => liveSources(withPassword("changeit"))[0],
    };
    const [[key, value]] = Object.entries(stamps);
    const wanted = { ...use.id, namespace: "shop" };
    const withoutManifests = { use: { ...use, state: "unknown" }, wanted, stamp: { key, value } };
    for (const lookup of [{ use, wanted }, withoutManifests]) {
      expect(sourceFindings(lookup, cluster, {}).map(({ code }) => code)).toEqual(codes);
    }
  });
});

describe("a ClusterExternalSecret", () => {
  const externalSecretSpec = { secretStoreRef: { name: "vault" }, dataFrom: [{ extract: { key: "prod" } }] };
  const producer = (spec, annotations) =>
    object(
      "external-secrets.io/v1",
      "ClusterExternalSecret",
      "all",
      { spec: { externalSecretName: "db", externalSecretSpec, ...spec } },
      { annotations },
    );
  const reader = inShop(m.envFromSecret("db"));

  test.each([
    [{ namespaces: ["shop"] }, []],
    [{ namespaceSelectors: [{ matchLabels: { a: "b" } }] }, []],
    [{ namespaces: ["other"] }, ["missing-source"]],
  ])("with %j adds no stamp, and warns %j", (spec, codes) => {
    const result = stamped([producer(spec), reader]);
    expect([result.stamps, result.codes]).toEqual([{}, codes]);
  });

  test("that is enabled has the stamp of its ExternalSecret", () => {
    const { stamps } = stamped([producer({ namespaces: ["shop"] }, { "rollstamp/enabled": "true" }), reader]);
    expect(stamps).toEqual({ "externalsecret.rollstamp/db": "v1-35f6f013e31d86fb471174354abf10cf" });
  });
});

const destination = { name: "db" };
const [VAULT, EXTERNAL] = ["secrets.hashicorp.com/v1beta1", "external-secrets.io/v1"];
test.each([
  [VAULT, "VaultDynamicSecret", { destination }, true],
  [VAULT, "VaultPKISecret", { destination }, true],
  [VAULT, "VaultStaticSecret", { destination, refreshAfter: "1h" }, true],
  [VAULT, "VaultStaticSecret", { destination }, false],
  [EXTERNAL, "ExternalSecret", {}, true],
  [EXTERNAL, "ExternalSecret", { refreshInterval: "0s" }, false],
  [EXTERNAL, "ExternalSecret", { refreshPolicy: "OnChange" }, false],
  ["cert-manager.io/v1", "Certificate", { secretName: "db" }, true],
  ["bitnami.com/v1alpha1", "SealedSecret", { encryptedData: { a: "A" } }, false],
])("%s %s with %j renews its Secret: %s", (apiVersion, kind, spec, renews) => {
  const text = m.stream(object(apiVersion, kind, "db", { spec }), inShop(m.envFromSecret("db")));
  const [{ source }] = readGraph([{ name: "in", text }], {}).nodes[0].uses;
  expect([source.producer.kind, Boolean(source.renews)]).toEqual([kind, renews]);
});
