// Elastic Cloud on Kubernetes. The operator follows `secureSettings`, `configRef` and certificates by itself.
import type { HoldDeclaration, PodDeclaration } from "../declaration.js";
import { onDelete, partition, pausedBy } from "../holds.js";
import { type OperatorKind, ROLLS } from "./operator.js";

/** A `podTemplate` only overrides the operator's own, so the pods exist without it. */
function podOf(at: string): PodDeclaration {
  return { template: `${at}.podTemplate`, presentIf: at };
}

const PAUSES = [
  pausedBy("annotation", "eck.k8s.elastic.co/pause-orchestration", "true"),
  pausedBy("annotation", "eck.k8s.elastic.co/managed", "false"),
];

interface Row extends Pick<OperatorKind, "kind" | "versions" | "shortNames" | "file"> {
  readonly podsAt?: readonly string[];
  readonly holds?: readonly HoldDeclaration[];
}

function row(product: string, { podsAt = ["spec"], holds = [], file, ...names }: Row): OperatorKind {
  return {
    ...names,
    group: `${product}.k8s.elastic.co`,
    repository: "elastic/cloud-on-k8s",
    file: `pkg/controller/${file}`,
    onChange: ROLLS,
    pods: podsAt.map(podOf),
    holds: [...PAUSES, ...holds],
  };
}

const versions = ["v1", "v1beta1"];
const daemonSetHolds = [onDelete("spec.daemonSet.updateStrategy.type")];

export const ELASTIC_KINDS: readonly OperatorKind[] = [
  row("elasticsearch", {
    kind: "Elasticsearch",
    versions,
    shortNames: ["es"],
    file: "elasticsearch/nodespec/podspec.go",
    podsAt: ["spec.nodeSets[]"],
  }),
  row("kibana", { kind: "Kibana", versions, shortNames: ["kb"], file: "kibana/pod.go" }),
  row("apm", { kind: "ApmServer", versions, shortNames: ["apm"], file: "apmserver/pod.go" }),
  row("enterprisesearch", { kind: "EnterpriseSearch", versions, shortNames: ["ent"], file: "enterprisesearch/pod.go" }),
  row("maps", { kind: "ElasticMapsServer", versions: ["v1alpha1"], shortNames: ["ems"], file: "maps/pod.go" }),
  row("logstash", {
    kind: "Logstash",
    versions: ["v1alpha1"],
    shortNames: ["ls"],
    file: "logstash/pod.go",
    holds: [onDelete("spec.updateStrategy.type"), partition("spec.updateStrategy.rollingUpdate.partition")],
  }),
  row("beat", {
    kind: "Beat",
    versions: ["v1beta1"],
    file: "beat/common/pod.go",
    podsAt: ["spec.daemonSet", "spec.deployment"],
    holds: daemonSetHolds,
  }),
  row("agent", {
    kind: "Agent",
    versions: ["v1alpha1"],
    file: "agent/pod.go",
    podsAt: ["spec.daemonSet", "spec.deployment", "spec.statefulSet"],
    holds: daemonSetHolds,
  }),
];
