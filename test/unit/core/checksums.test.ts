// A chart's pods must never restart less reliably with rollstamp than without it.
import { describe, expect, test } from "vitest";
import { stamp } from "../../../src/index.js";
import { codesOf, piped, planOf } from "../../support/core.js";
import * as m from "../../support/manifests.js";

const { configMap, envFrom, expectedStamp, stamped, stream, workload } = m;
const conf = (a, metadata?) => configMap("conf", { a }, metadata);
const annotationsIn = (text) => m.objectsIn(text).at(-1).spec.template.metadata.annotations ?? {};

describe("--drop-checksums", () => {
  test.each([
    ...[
      "checksum/config",
      "configmap-checksum",
      "checksum-secret",
      "checksum.config/md5",
      "configchecksum",
      "config-hash",
      "secretHash",
      "cilium.io/cilium-configmap-checksum",
    ].map((key) => [key, false]),
    ...[
      "wave.pusher.com/config-hash",
      "linkerd.io/trust-root-sha256",
      "vault.hashicorp.com/agent-inject",
      "commit-sha",
      "example.com/image-checksum",
    ].map((key) => [key, true]),
  ])("%s stays: %s", (key, stays) => {
    const app = workload("app", { container: envFrom("conf"), podAnnotations: { [key]: "c1" } });
    const { text, codes } = stamped([conf("1"), app], { dropChecksums: true });
    expect([key in annotationsIn(text), codes]).toEqual([stays, []]);
  });

  const both = (more?) => ({ envFrom: [{ configMapRef: { name: "conf" } }, { secretRef: { name: "s", ...more } }] });
  const certificate = m.object("cert-manager.io/v1", "Certificate", "c", { spec: { secretName: "s" } });
  test.each([
    { name: "a missing source", app: { container: both() }, stays: true },
    { name: "a missing optional source", app: { container: both({ optional: true }) }, stays: true },
    { name: "a source of unknown content", app: { container: both() }, more: [certificate], stays: true },
    {
      name: "a source that the chart keeps from Reloader",
      app: { container: both() },
      more: [m.secret("s", { a: "1" }, { annotations: { "reloader.stakater.com/ignore": "true" } })],
      stays: true,
    },
    { name: "no reference at all", app: {}, stays: true },
    { name: "an ignored source", app: { container: both() }, settings: { ignore: ["secret/s"] } },
    { name: "an external source", app: { container: both() }, settings: { external: ["secret/s"] } },
    { name: "a pull secret", app: { container: envFrom("conf"), pod: { imagePullSecrets: [{ name: "s" }] } } },
    {
      name: "files that are reloaded",
      app: { ...m.mounted({ configMap: { name: "conf" } }), annotations: { "rollstamp/reloads-files": "true" } },
    },
  ])("with $name", ({ app, more = [], settings, stays = false }) => {
    const render = (sum) => [conf("1"), ...more, workload("app", { ...app, podAnnotations: { "checksum/all": sum } })];
    const options = { dropChecksums: true, ...settings };
    const { text, codes } = stamped(render("c1"), options);
    const { restarts } = planOf([piped(render("c1"))], [piped(render("c2"))], { settings: options });
    expect(["checksum/all" in annotationsIn(text), codes.includes("checksum-kept"), restarts.length > 0]).toEqual([
      stays,
      stays,
      stays,
    ]);
  });
});

describe("two definitions in one stream", () => {
  const app = (name = "app") => workload(name, { container: envFrom("conf") });
  const fromHelm = (...objects) => stream(...objects).replaceAll("---\n", "---\n# Source: c/templates/a.yaml\n");

  test.each(["helm.sh/hook", "argocd.argoproj.io/hook"])("a regular object beats one with %s", (key) => {
    const { stamps, codes } = stamped([conf("regular"), app(), conf("hook", { annotations: { [key]: "x" } })]);
    expect([stamps, codes]).toEqual([{ "configmap.rollstamp/conf": expectedStamp({ a: "regular" }) }, []]);
  });

  test.each([
    ["one release name", stream(conf("1"), app(), conf("2"), app())],
    ["two release names", fromHelm(conf("1"), app("blue"), conf("2"), app("green"))],
  ])("a chart that is rendered twice under %s with no namespace is refused", (_, text) => {
    expect(m.failureOf(() => stamp(text))).toMatchObject({ code: "ambiguous-source" });
  });

  test.each([
    ["in one release", fromHelm(conf("1"), conf("2"), app()), {}],
    ["in one namespace", fromHelm(conf("1"), app(), conf("2"), app()), { namespace: "shop" }],
  ])("%s the later one wins", (_, text, settings) => {
    const result = stamp(text, settings);
    expect(m.stampsIn(result.text).app).toEqual({ "configmap.rollstamp/conf": expectedStamp({ a: "2" }) });
    expect(codesOf(result)).toEqual(["duplicate-source"]);
  });
});

describe("with a key", () => {
  const secretKey = "0123456789abcdef";
  const templated = (field) => {
    const template = { templateFrom: [{ [field]: { name: "t", items: [{ key: "a" }] } }] };
    const producer = m.object("external-secrets.io/v1", "ExternalSecret", "s", { spec: { target: { template } } });
    return [
      m.secret("t", { a: "1" }),
      configMap("t", { a: "1" }),
      producer,
      workload("app", { container: m.envFromSecret("s") }),
    ];
  };

  test.each([
    ["secret", /^v1k-/],
    ["configMap", /^v1-/],
  ])("a template from a %s gives %s", (field, form) => {
    expect(stamped(templated(field), { secretKey }).stamps["externalsecret.rollstamp/s"]).toMatch(form);
  });

  test("such a stamp is not replaced by an unkeyed one", () => {
    const { text } = stamped(templated("secret"), { secretKey });
    expect(m.failureOf(() => stamp(text))).toMatchObject({ code: "key-required" });
  });

  test("Wave's hash of a Secret is reported as unkeyed", () => {
    const app = workload("app", {
      container: m.envFromSecret("s"),
      annotations: { "wave.pusher.com/update-on-config-change": "true" },
    });
    expect(stamped([m.secret("s", { a: "1" }), app], { secretKey, compat: "wave" }).codes).toEqual(["matches-nothing"]);
  });
});
