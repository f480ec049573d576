import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { check, stamp } from "../../../src/index.js";
import * as m from "../../support/manifests.js";
import { snippet } from "../../support/run.js";

const { configMap, envFrom, object, stamped, stream, workload } = m;
const source = configMap("cm", { a: "1" });
const container = envFrom("cm");
const stamps = { "configmap.rollstamp/cm": m.expectedStamp({ a: "1" }) };
const KRUISE = "apps.kruise.io/v1alpha1";
const KNATIVE = { apiVersion: "serving.knative.dev/v1", kind: "Service" };
const OPENSHIFT = { apiVersion: "apps.openshift.io/v1", kind: "DeploymentConfig" };
const ROLLOUT = { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" };

test.each([
  ...["Deployment", "StatefulSet", "DaemonSet"].map((kind) => ({ apiVersion: "apps/v1", kind })),
  ...["CloneSet", "StatefulSet", "DaemonSet"].map((kind) => ({ apiVersion: KRUISE, kind })),
  ...[ROLLOUT, KNATIVE, OPENSHIFT],
])("$apiVersion $kind is stamped, and reported as itself", (type) => {
  const objects = [source, workload("app", { ...type, container })];
  expect(stamped(objects)).toMatchObject({ stamps, codes: [] });
  expect(check(stream(...objects)).stale).toMatchObject([{ kind: type.kind, name: "app" }]);
});

test.each([
  { apiVersion: "batch/v1", kind: "Job", kinds: ["job"] },
  { apiVersion: "apps/v1", kind: "ReplicaSet" },
  { apiVersion: "example.com/v1", kind: "Deployment" },
  { apiVersion: "v1", kind: "Service" },
])("$apiVersion $kind is never stamped", ({ kinds, ...type }) => {
  expect(stamped([source, workload("app", { ...type, container })], { kinds }).stamps).toEqual({});
});

test("a CronJob is stamped only when named", () => {
  const job = object("batch/v1", "CronJob", "app", {
    spec: { jobTemplate: { spec: { template: m.podTemplate("app", { container }) } } },
  });
  const annotations = (kinds) =>
    m.objectsIn(stamped([source, job], { kinds }).text)[1].spec.jobTemplate.spec.template.metadata.annotations;
  expect([annotations(undefined), annotations(["cronjob"])]).toEqual([undefined, stamps]);
});

test.each([
  { kind: "Deployment", spec: { paused: true } },
  { kind: "DaemonSet", spec: { updateStrategy: { type: "OnDelete" } } },
  { kind: "StatefulSet", spec: { updateStrategy: { rollingUpdate: { partition: 1 } } } },
  { apiVersion: KRUISE, kind: "CloneSet", spec: { updateStrategy: { type: "InPlaceIfPossible" } } },
  {
    apiVersion: KRUISE,
    kind: "StatefulSet",
    spec: { updateStrategy: { rollingUpdate: { podUpdatePolicy: "InPlaceOnly" } } },
  },
  { ...OPENSHIFT, spec: { triggers: [] } },
])("$kind with $spec will not roll", (options) => {
  expect(stamped([source, workload("app", { ...options, container })])).toMatchObject({
    stamps,
    codes: ["will-not-roll"],
  });
});

test("a Knative template with a name is not stamped", () => {
  const service = workload("app", { ...KNATIVE, container });
  service.spec.template.metadata.name = "app-v1";
  const result = stamped([source, service]);
  expect([result.stamps, result.codes]).toEqual([{}, ["fixed-revision-name"]]);
});

describe("a Rollout's workloadRef", () => {
  const spec = { workloadRef: { apiVersion: "apps/v1", kind: "Deployment", name: "app" } };
  const rollout = object(
    ROLLOUT.apiVersion,
    "Rollout",
    "front",
    { spec },
    { annotations: { "rollstamp/enabled": "true" } },
  );

  test("is followed, with the Rollout's own annotations", () => {
    const result = stamped([source, rollout, workload("app", { container })], { optIn: true, kinds: ["rollout"] });
    expect(result.stamps).toEqual(stamps);
    expect(m.objectsIn(result.text)[1]).toEqual(rollout);
  });

  test("must be in the input", () => {
    expect(stamped([source, rollout]).codes).toEqual(["missing-workload"]);
  });
});

describe("the custom kinds in the docs", () => {
  const stampedSpec = (custom) => {
    const settings = parse(snippet("docs/config.md", "LeaderWorkerSet"));
    return m.objectsIn(stamp(stream(source, custom), settings).text)[1].spec;
  };

  test("LeaderWorkerSet gains no leader", () => {
    const spec = { leaderWorkerTemplate: { workerTemplate: m.podTemplate("app", { container }) } };
    expect(stampedSpec(object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "app", { spec }))).toEqual({
      leaderWorkerTemplate: { workerTemplate: m.podTemplate("app", { container, podAnnotations: stamps }) },
    });
  });

  test("Prometheus has name lists and podMetadata", () => {
    const prometheus = object("monitoring.coreos.com/v1", "Prometheus", "app", { spec: { configMaps: ["cm"] } });
    expect(stampedSpec(prometheus)).toEqual({ configMaps: ["cm"], podMetadata: { annotations: stamps } });
  });
});
