// The workload kinds of Kubernetes, and the kinds that take a Deployment's place.
import type { HoldDeclaration } from "./declaration.js";
import { onDelete, partition, paused } from "./holds.js";
import type { BuiltInKind } from "./row.js";

function inPlace(field: string): HoldDeclaration {
  const is = ["InPlaceIfPossible", "InPlaceOnly"];
  const remedy = `make ${field} recreate pods, or read each stamp into a variable with fieldRef`;
  return { field, is, unlessEnvReadsStamp: true, reason: "it updates annotations in place", remedy };
}

const ROLLING = "spec.updateStrategy.rollingUpdate";
const deletesOnly = onDelete("spec.updateStrategy.type");
const kruiseRolling = [deletesOnly, paused(`${ROLLING}.paused`), partition(`${ROLLING}.partition`)];
const templates = ["spec.template"];
const apps = { group: "apps", templates, knownToWave: true };
const kruise = { group: "apps.kruise.io", templates, podsThrough: null };
const KEEPS_PODS = "it does not replace pods when its template changes";

export const STANDARD_KINDS: readonly BuiltInKind[] = [
  { ...apps, kind: "Deployment", shortNames: ["deploy"], holds: [paused("spec.paused")], podsThrough: "ReplicaSet" },
  {
    ...apps,
    kind: "StatefulSet",
    shortNames: ["sts"],
    holds: [deletesOnly, partition(`${ROLLING}.partition`)],
    podsThrough: null,
    ordered: true,
  },
  { ...apps, kind: "DaemonSet", shortNames: ["ds"], holds: [deletesOnly], podsThrough: null },
  {
    group: "argoproj.io",
    kind: "Rollout",
    shortNames: ["ro"],
    templates,
    holds: [paused("spec.paused")],
    podsThrough: "ReplicaSet",
    templateRef: "spec.workloadRef",
  },
  {
    ...kruise,
    kind: "CloneSet",
    shortNames: ["clone"],
    // v1alpha1 has these settings on the strategy, v1beta1 under rollingUpdate.
    holds: [
      ...[inPlace("spec.updateStrategy.type"), paused("spec.updateStrategy.paused")],
      ...[partition("spec.updateStrategy.partition"), inPlace(`${ROLLING}.podUpdatePolicy`), ...kruiseRolling],
    ],
  },
  {
    ...kruise,
    kind: "StatefulSet",
    shortNames: ["asts"],
    holds: [inPlace(`${ROLLING}.podUpdatePolicy`), ...kruiseRolling],
  },
  {
    ...kruise,
    kind: "DaemonSet",
    shortNames: ["daemon", "ads"],
    holds: [inPlace(`${ROLLING}.rollingUpdateType`), ...kruiseRolling],
  },
  {
    group: "serving.knative.dev",
    kind: "Service",
    shortNames: ["ksvc", "kservice"],
    templates,
    fixedBy: "spec.template.metadata.name",
  },
  {
    group: "apps.openshift.io",
    kind: "DeploymentConfig",
    shortNames: ["dc"],
    templates,
    holds: [
      paused("spec.paused"),
      {
        field: "spec.triggers",
        lacksType: "ConfigChange",
        reason: "it has no ConfigChange trigger",
        remedy: "add one, or run oc rollout latest",
      },
    ],
    podsThrough: "ReplicationController",
  },
  {
    group: "batch",
    kind: "CronJob",
    shortNames: ["cj"],
    templates: ["spec.jobTemplate.spec.template"],
    offByDefault: true,
    runsToCompletion: true,
  },
  { group: "batch", kind: "Job", templates, never: "a Job's template is immutable" },
  { group: "apps", kind: "ReplicaSet", shortNames: ["rs"], templates, never: KEEPS_PODS },
  { group: "", kind: "ReplicationController", shortNames: ["rc"], templates, never: KEEPS_PODS },
  {
    group: "",
    kind: "Pod",
    shortNames: ["po"],
    podSpec: "spec",
    podAnnotations: "metadata.annotations",
    never: "nothing replaces a bare Pod",
  },
];
