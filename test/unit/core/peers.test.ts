import { describe, expect, test } from "vitest";
import * as m from "../../support/manifests.js";

const { configMap, envFrom, expectedStamp, mounted, secret, stamped, workload } = m;
const data = { a: "1", b: "2" };
const names = (stamps) =>
  Object.keys(stamps)
    .map((key) => key.split("/")[1])
    .sort();

describe("Reloader", () => {
  const R = "reloader.stakater.com";
  const [AUTO, SEARCH, LIST] = [`${R}/auto`, `${R}/search`, `configmap.${R}/reload`];
  const EXCLUDE = `configmaps.exclude.${R}/reload`;
  const auto = { [AUTO]: "true" };
  const container = { envFrom: [{ configMapRef: { name: "cm" } }, { secretRef: { name: "sec" } }] };

  test.each([
    { name: "no annotation", stamped: [] },
    { name: "an ignored kind", own: auto, settings: { kinds: ["statefulset"] }, stamped: [] },
    {
      name: "ignore on the source beats a list",
      own: { [LIST]: "cm" },
      source: { [`${R}/ignore`]: "true" },
      stamped: [],
    },
    { name: "ignore must be exactly true", own: auto, source: { [`${R}/ignore`]: "True" }, stamped: ["cm", "sec"] },
    { name: "ignore on a workload does nothing", own: { ...auto, [`${R}/ignore`]: "true" }, stamped: ["cm", "sec"] },
    { name: "exclusions are trimmed", own: { ...auto, [EXCLUDE]: "x , cm" }, stamped: ["sec"] },
    { name: "exclusions of Secrets", own: { ...auto, [`secrets.exclude.${R}/reload`]: "sec" }, stamped: ["cm"] },
    { name: "exclusions are literal", own: { ...auto, [EXCLUDE]: "c.*" }, stamped: ["cm", "sec"] },
    { name: "an exclusion beats a list", own: { [LIST]: "cm", [EXCLUDE]: "cm" }, stamped: [] },
    { name: "the template cannot exclude", template: { ...auto, [EXCLUDE]: "cm" }, stamped: ["cm", "sec"] },
    { name: "a list needs no reference", own: { [LIST]: " apple , xb" }, stamped: ["apple", "xb"] },
    { name: "a list of Secrets", own: { [`secret.${R}/reload`]: "s.*" }, stamped: ["sec"] },
    { name: "a dot matches anything", own: { [LIST]: "ap.le" }, stamped: ["apple"] },
    { name: "an entry is anchored", own: { [LIST]: "p+l" }, stamped: [] },
    { name: "a|b is not grouped", own: { [LIST]: "a|b" }, stamped: ["apple", "xb"] },
    { name: "a comma cuts a repeat in two", own: { [LIST]: "ap{1,2}le" }, stamped: [] },
    { name: "an invalid entry is skipped", own: { [LIST]: "(,xb" }, stamped: ["xb"], codes: ["bad-annotation"] },
    { name: "Go has no look-ahead", own: { [LIST]: "(?=a).*" }, stamped: [], codes: ["bad-annotation"] },
    { name: "a list stays in its namespace", own: { [LIST]: "far.*" }, stamped: [] },
    { name: "search with match", own: { [SEARCH]: "true" }, source: { [`${R}/match`]: "true" }, stamped: ["cm"] },
    { name: "match must be exactly true", own: { [SEARCH]: "true" }, source: { [`${R}/match`]: "1" }, stamped: [] },
    { name: "search must be exactly true", own: { [SEARCH]: "True" }, source: { [`${R}/match`]: "true" }, stamped: [] },
    ...["1", "t", "T", "true", "True", "TRUE"].map((value) => ({
      name: `auto ${value}`,
      own: { [AUTO]: value },
      stamped: ["cm", "sec"],
    })),
    { name: "auto yes is not true", own: { [AUTO]: "yes" }, stamped: [] },
    { name: "typed auto", own: { [`secret.${AUTO}`]: "true" }, stamped: ["sec"] },
    { name: "a typed false cancels nothing", own: { ...auto, [`secret.${AUTO}`]: "false" }, stamped: ["cm", "sec"] },
    { name: "auto false leaves a list working", own: { [AUTO]: "false", [LIST]: "xb" }, stamped: ["xb"] },
    {
      name: "auto and search add up",
      own: { [SEARCH]: "true", [`secret.${AUTO}`]: "true" },
      source: { [`${R}/match`]: "true" },
      stamped: ["cm", "sec"],
    },
    {
      name: "reload-all applies to an empty auto",
      own: { [AUTO]: "" },
      settings: { optIn: false },
      stamped: ["cm", "sec"],
    },
    {
      name: "reload-all yields to a false auto",
      own: { [`secret.${AUTO}`]: "false" },
      settings: { optIn: false },
      stamped: ["cm"],
    },
    { name: "the template is read", template: auto, stamped: ["cm", "sec"] },
    { name: "any key on the workload hides the template", own: { [SEARCH]: "" }, template: auto, stamped: [] },
    { name: "the place is chosen for each type", own: { [LIST]: "xb" }, template: auto, stamped: ["sec", "xb"] },
    {
      name: "a mounted volume is a reference",
      own: auto,
      use: mounted({ configMap: { name: "cm" } }),
      stamped: ["cm"],
    },
    { name: "an unmounted one is not", own: auto, use: mounted({ configMap: { name: "cm" } }, []), stamped: [] },
    {
      name: "an init container is one",
      own: auto,
      use: { pod: { initContainers: [{ name: "i", ...envFrom("cm") }] } },
      stamped: ["cm"],
    },
    {
      name: "only the first volume is checked for a mount",
      own: auto,
      use: {
        container: mounted({}).container,
        pod: { volumes: ["first", "v"].map((name) => ({ name, configMap: { name: "cm" } })) },
      },
      stamped: [],
    },
    {
      name: "a pull secret counts only if listed",
      own: auto,
      use: { pod: { imagePullSecrets: [{ name: "sec" }] } },
      stamped: [],
    },
    {
      name: "a listed pull secret",
      own: { [`secret.${R}/reload`]: "sec" },
      use: { pod: { imagePullSecrets: [{ name: "sec" }] } },
      stamped: ["sec"],
    },
    { name: "a listed provider class", own: { [`secretproviderclass.${R}/reload`]: "vault" }, stamped: ["vault"] },
    {
      name: "an excluded provider class",
      own: { ...auto, [`secretproviderclasses.exclude.${R}/reload`]: "vault" },
      use: mounted({ csi: { volumeAttributes: { secretProviderClass: "vault" } } }),
      stamped: [],
    },
  ])("$name", ({ own, template, source, settings, use = { container }, stamped: expected, codes = [] }) => {
    const result = stamped(
      [
        configMap("cm", data, { annotations: source }),
        secret("sec", data),
        configMap("apple", data),
        configMap("xb", data, { annotations: { [`${R}/match`]: "true" } }),
        configMap("far", data, { namespace: "other" }),
        m.object("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", "vault", { spec: { provider: "vault" } }),
        workload("app", { ...use, namespace: "shop", annotations: own, podAnnotations: template }),
      ],
      { optIn: true, ...settings },
    );
    expect([names(result.stamps), result.codes]).toEqual([expected, codes]);
  });

  test("a pattern that would keep a backtracking engine busy for ever is matched", () => {
    const app = workload("app", { annotations: { [LIST]: "(a+)+" } });
    const { stamps } = stamped([configMap(`${"a".repeat(200)}b`, data), configMap("aaa", data), app]);
    expect(names(stamps)).toEqual(["aaa"]);
  });
});

describe("Wave", () => {
  const on = { "wave.pusher.com/update-on-config-change": "true" };
  const EXTRA = "wave.pusher.com/extra-configmaps";
  const HASH = "wave.pusher.com/config-hash";
  const sources = [
    configMap("cm", data),
    configMap("more", data),
    configMap("far", data, { namespace: "ns" }),
    secret("sec", data),
  ];
  const annotationsOf = (text) => m.objectsIn(text).at(-1).spec.template.metadata.annotations;

  test.each([
    { name: "its switch opts in", annotations: on, stamped: ["cm"] },
    { name: "only exactly true does", annotations: { "wave.pusher.com/update-on-config-change": "True" }, stamped: [] },
    { name: "the template is not read", podAnnotations: on, stamped: [] },
    {
      name: "extras",
      annotations: { ...on, [EXTRA]: "more,ns/far", "wave.pusher.com/extra-secrets": "sec" },
      stamped: ["cm", "more", "ns_far", "sec"],
    },
    { name: "extras are not trimmed", annotations: { ...on, [EXTRA]: "absent, more" }, stamped: ["cm"] },
    { name: "two slashes drop an entry", annotations: { ...on, [EXTRA]: "ns/far/x" }, stamped: ["cm"] },
  ])("$name", ({ stamped: expected, ...options }) => {
    const { stamps, codes } = stamped([...sources, workload("app", { container: envFrom("cm"), ...options })], {
      optIn: true,
    });
    expect([names(stamps), codes]).toEqual([expected, []]);
  });

  test("without --compat its hash is left alone", () => {
    const app = workload("app", { annotations: on, container: envFrom("cm"), podAnnotations: { [HASH]: "old" } });
    expect(annotationsOf(stamped([...sources, app]).text)).toEqual({
      [HASH]: "old",
      "configmap.rollstamp/cm": expectedStamp(data),
    });
  });

  test("with a required source missing, the hash stays", () => {
    const app = workload("app", { annotations: on, container: envFrom("absent"), podAnnotations: { [HASH]: "old" } });
    const { text, codes } = stamped([app], { compat: "wave" });
    expect([annotationsOf(text), codes]).toEqual([{ [HASH]: "old" }, ["missing-source"]]);
  });

  test("what its hash misses is a warning", () => {
    const app = workload("app", { annotations: on, pod: { initContainers: [{ name: "i", ...envFrom("cm") }] } });
    expect(stamped([...sources, app], { compat: "wave" }).codes).toEqual(["wave-blind-spot"]);
  });
});
