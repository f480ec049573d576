import { describe, expect, test } from "vitest";
import { checkReport } from "../../../src/core/check/report.js";
import { matchesNothing } from "../../../src/core/coverage/matches-nothing.js";
import { coverageOf, joinCoverage } from "../../../src/core/coverage/report.js";
import { check, graph } from "../../../src/index.js";
import {
  codesOf,
  found,
  graphOf,
  helmRelease,
  namesOf,
  piped,
  printed,
  rendered,
  stampsOf,
} from "../../support/core.js";
import * as m from "../../support/manifests.js";

const { configMap, envFrom, expectedStamp, object, stream, workload } = m;
const conf = configMap("conf", { a: "1" });
const app = workload("app", { container: envFrom("conf") });
const asks = { "rollstamp/enabled": "true" };
const widget = (name, source, annotations?) =>
  object("example.com/v1", "Widget", name, { spec: { server: { containers: [envFrom(source)] } } }, { annotations });
const cronJob = (annotations?) => {
  const spec = { jobTemplate: { spec: { template: m.podTemplate("j", { container: envFrom("conf") }) } } };
  return object("batch/v1", "CronJob", "j", { spec }, { annotations });
};
const job = (annotations?) =>
  workload("j", { apiVersion: "batch/v1", kind: "Job", container: envFrom("conf"), annotations });

describe("not-examined", () => {
  test.each([
    { name: "a HelmRelease", given: helmRelease("j"), inCheck: true },
    { name: "an Application", given: object("argoproj.io/v1alpha1", "Application", "j"), inCheck: true },
    { name: "a custom resource that reads a source", given: widget("j", "conf"), inCheck: true },
    { name: "a custom resource that reads another source", given: widget("j", "elsewhere") },
    { name: "a custom resource that asks", given: widget("j", "elsewhere", asks), inCheck: true, inPipe: true },
    {
      name: "a custom resource that asks Reloader",
      given: widget("j", "conf", { "reloader.stakater.com/auto": "true" }),
      inCheck: true,
      inPipe: true,
    },
    {
      name: "a Service with Reloader's annotation",
      given: object("v1", "Service", "j", {}, { annotations: { "reloader.stakater.com/auto": "true" } }),
    },
    { name: "a Job", given: job() },
    { name: "a Job that asks", given: job(asks), inCheck: true, inPipe: true },
    {
      name: "a Job that a rule turns on",
      given: job(),
      settings: { rules: [{ match: "job/j", enabled: true }] },
      inCheck: true,
      inPipe: true,
    },
    { name: "a CronJob", given: cronJob() },
    { name: "an item of a List", given: { kind: "List", items: [helmRelease("j")] }, inCheck: true },
  ])("$name", ({ given, settings = {}, inCheck, inPipe }) => {
    const text = stream(conf, app, given);
    for (const report of [check(text, settings), graph(text, settings)]) {
      expect([namesOf(report.unexamined), codesOf(report)]).toEqual(inCheck ? [["j"], ["not-examined"]] : [[], []]);
      expect(report.examined).toEqual({ targets: 1, workloads: 1 });
    }
    expect(codesOf(printed([piped(text)], settings))).toEqual(inPipe ? ["not-examined"] : []);
  });

  test("a rule silences the warning, and the object is still listed", () => {
    const report = check(stream(helmRelease("a")), { rules: [{ match: "helmrelease/*", enabled: false }] });
    expect([namesOf(report.unexamined), report.diagnostics]).toEqual([["a"], []]);
  });

  test("one warning counts a kind across targets, and a detail gets its own", () => {
    const failed = {
      id: { kind: "HelmRelease", namespace: "shop", name: "c" },
      position: { file: "c.yaml", line: 3, column: 1 },
      reason: "its render failed",
      detail: "no such value",
      hint: "fix it",
      value: {},
    };
    const isRendered = ({ name }) => name === "done";
    const { diagnostics, examined, unexamined } = joinCoverage([
      coverageOf(graphOf([rendered("x", [helmRelease("a"), helmRelease("done")])], {}, { isRendered })),
      coverageOf(graphOf([rendered("y", [helmRelease("b"), helmRelease("c")])], {}, { unexamined: [failed] })),
    ]);
    expect([examined.targets, namesOf(unexamined)]).toEqual([2, ["a", "c", "b"]]);
    expect(diagnostics).toMatchObject([
      { message: expect.stringMatching(/^2 objects of kind HelmRelease/) },
      { message: expect.stringContaining("no such value"), file: "c.yaml", line: 3 },
    ]);
  });

  test("a broken HelmRelease in a folder is not passed over", () => {
    const inputs = found({
      "a.yaml": [conf],
      "r.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec:\n\tx: 1\n",
    });
    expect(checkReport(stampsOf(inputs)).diagnostics).toMatchObject([
      { code: "not-examined", file: "r.yaml", line: 4 },
    ]);
  });
});

test.each([
  ["its annotation", cronJob(asks), {}],
  ["a rule", cronJob(), { rules: [{ match: "cj/j", enabled: true }] }],
])("%s turns on a kind that is off by default, for that object alone", (_, given, settings) => {
  const other = { ...cronJob(), metadata: { name: "other" } };
  const report = check(stream(conf, app, given, other), settings);
  expect([namesOf(report.stale), report.diagnostics]).toEqual([["app", "j"], []]);
});

describe("matches-nothing", () => {
  const widgets = (path) => ({ customKinds: [{ group: "example.com", kind: "Widget", templates: [path] }] });
  test.each([
    {
      settings: { rules: [{ match: "deployment/apq", enabled: false }] },
      says: "deployment/apq matches no object",
      inPipe: true,
    },
    { settings: { rules: [{ match: "statefulset/app", enabled: false }] }, says: "matches no object" },
    {
      settings: { rules: [{ match: "deployment/app", ignoreKeys: ["a"] }] },
      says: "sets nothing that applies",
      inPipe: true,
    },
    {
      settings: { rules: [{ match: "configmap/conf", canary: true }] },
      says: "sets nothing that applies",
      inPipe: true,
    },
    { settings: { kinds: ["deploy", "job"] }, says: "--kinds job has no effect", inPipe: true },
    { settings: { kinds: ["deploy", "daemonset"] }, says: "--kinds daemonset has no effect" },
    { settings: { alsoKinds: ["job"] }, says: "--also-kinds job has no effect", inPipe: true },
    { settings: widgets("spec.tempalte"), says: "the path spec.tempalte", inPipe: true },
    {
      settings: { ignore: ["cm/conf"], rules: [{ match: "deploy/app", extra: ["cm/conf"] }] },
      says: "extra source",
      inPipe: true,
    },
    {
      settings: { rules: [{ match: "deploy/app", enabled: false, extra: ["cm/conf"] }] },
      says: "extra has no effect",
      inPipe: true,
    },
  ])("$says: $settings", ({ settings, says, inPipe = false }) => {
    const text = stream(
      conf,
      app,
      job(),
      object("example.com/v1", "Widget", "w", { spec: { template: m.podTemplate("w") } }),
    );
    for (const report of [check(text, settings), graph(text, settings)])
      expect(report.diagnostics).toMatchObject([{ code: "matches-nothing", message: expect.stringContaining(says) }]);
    expect(codesOf(printed([piped(text)], settings))).toEqual(inPipe ? ["matches-nothing"] : []);
  });

  test.each([
    ["rabbitmq.com/v1beta1", "RabbitmqCluster", undefined],
    ["monitoring.coreos.com/v1", "Alertmanager", {}],
    ["beat.k8s.elastic.co/v1beta1", "Beat", { type: "filebeat", daemonSet: {} }],
    ["flink.apache.org/v1beta1", "FlinkDeployment", { jobManager: { replicas: 1 } }],
  ])("an extra source on a %s %s with no pod template", (apiVersion, kind, spec) => {
    const settings = { alsoKinds: ["all"] };
    const annotated = (annotations) => stream(conf, object(apiVersion, kind, "bare", { spec }, { annotations }));
    const text = annotated({ "rollstamp/extra": "configmap/conf" });
    expect(check(text, settings).diagnostics).toMatchObject([
      { code: "matches-nothing", message: expect.stringContaining("no pod template") },
    ]);
    expect(codesOf(printed([piped(text)], settings))).toEqual(["matches-nothing"]);
    expect(check(annotated({}), settings).diagnostics).toEqual([]);
  });

  test("a rule needs an object in only one target", () => {
    const settings = { rules: [{ match: "deploy/app", enabled: false }] };
    const [one, other] = [[app], [workload("other")]].map((objects) => graphOf([piped(objects)], settings));
    expect([matchesNothing([one, other]).length, matchesNothing([other]).length]).toEqual([0, 1]);
  });
});

describe("placeholder", () => {
  const reader = workload("app", { container: m.envFromSecret("s"), podAnnotations: { "sops.rollstamp/s": "v1-old" } });
  const hashed = (data) => ({ "secret.rollstamp/s": expectedStamp(data) });
  test.each([
    { data: { a: "${A}", b: m.base64("2") }, stamps: hashed({ a: "${A}", b: "2" }) },
    { data: { a: "<path:kv/app#a>" }, stamps: hashed({ a: "<path:kv/app#a>" }) },
    { stringData: { a: "x <path:kv/app#a>" }, stamps: hashed({ a: "x <path:kv/app#a>" }) },
    { data: { a: m.base64("**SOPS**") }, stamps: { "sops.rollstamp/s": "v1-old" } },
    { stringData: { a: "**SOPS**" }, stamps: { "sops.rollstamp/s": "v1-old" } },
    { stringData: { a: "${A:=1}" }, unknownVariables: ["A"], stamps: hashed({ a: "${A:=1}" }) },
    { stringData: { a: "${AB} $${A}" }, unknownVariables: ["A"], stamps: hashed({ a: "${AB} $${A}" }), codes: [] },
    { stringData: { a: "echo ${A}" }, stamps: hashed({ a: "echo ${A}" }), codes: [] },
  ])("$data $stringData", ({ stamps, unknownVariables, codes = ["placeholder"], ...fields }) => {
    const result = printed([piped([object("v1", "Secret", "s", fields), reader], { unknownVariables })]);
    expect([m.stampsIn(result.output).app, codesOf(result)]).toEqual([stamps, codes]);
  });

  test("only in the folder of a Flux Kustomization that substitutes, and only for a key that is read", () => {
    const deployer = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "k", {
      spec: { path: "./apps", postBuild: {} },
    });
    const codesIn = (folder, key) => {
      const objects = [configMap("conf", { a: "${A}", b: "1" }), workload("app", { container: m.envKey("conf", key) })];
      return codesOf(stampsOf(found({ "ks.yaml": [deployer], [`${folder}/app.yaml`]: objects })));
    };
    expect([codesIn("apps/web", "a"), codesIn("apps/web", "b"), codesIn("other", "a")]).toEqual([
      ["placeholder"],
      [],
      [],
    ]);
  });
});

describe("rotates-in-cluster", () => {
  const external = (spec) => object("external-secrets.io/v1", "ExternalSecret", "s", { spec });
  const certificate = object("cert-manager.io/v1", "Certificate", "c", { spec: { secretName: "s" } });
  const reloader = { "reloader.stakater.com/auto": "true" };
  test.each([
    { name: "a Certificate", source: certificate, warns: true },
    {
      name: "an ExternalSecret under Wave",
      source: external({}),
      annotations: { "wave.pusher.com/update-on-config-change": "true" },
      warns: true,
    },
    { name: "an ExternalSecret that is never refreshed", source: external({ refreshInterval: "0" }) },
    { name: "a plain Secret", source: m.secret("s", { a: "1" }) },
    { name: "a workload that asked only rollstamp", source: certificate, annotations: asks },
    { name: "a cluster that runs sync", source: certificate, settings: { sync: true } },
  ])("$name", ({ source, annotations = reloader, settings, warns }) => {
    const text = stream(source, workload("app", { container: m.envFromSecret("s"), annotations }));
    expect(codesOf(check(text, { optIn: true, ...settings }))).toEqual(warns ? ["rotates-in-cluster"] : []);
  });
});
