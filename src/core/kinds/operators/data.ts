// Brokers and databases: Strimzi, RabbitMQ and CloudNativePG.
import type { NameField } from "../declaration.js";
import { onDelete, partition, pausedBy } from "../holds.js";
import { type OperatorKind, ROLLS } from "./operator.js";

/** A list in the form of volumes, or of a projected volume's sources, that the operator mounts. */
function mountedList(list: string, secretName: string): NameField[] {
  return [
    { kind: "ConfigMap", name: `${list}[].configMap.name`, key: `${list}[].configMap.items[].key` },
    { kind: "Secret", name: `${list}[].secret.${secretName}`, key: `${list}[].secret.items[].key` },
  ];
}

// Strimzi restarts the pods by itself when the Secrets under `tls` and `authentication` change.
const strimzi = {
  group: "kafka.strimzi.io",
  versions: ["v1", "v1beta2"],
  repository: "strimzi/strimzi-kafka-operator",
  file: "cluster-operator/src/main/java/io/strimzi/operator/cluster/model/WorkloadUtils.java",
  onChange: ROLLS,
  podSpec: "spec.template.pod",
  podAnnotations: "spec.template.pod.metadata.annotations",
  presentIf: "spec",
  holds: [pausedBy("annotation", "strimzi.io/pause-reconciliation", "true")],
};

const connect = {
  ...strimzi,
  containers: ["spec.template.connectContainer", "spec.template.initContainer"],
  // Only v1beta2 has `externalConfiguration`.
  envLists: ["spec.externalConfiguration.env"],
  references: mountedList("spec.externalConfiguration.volumes", "secretName"),
};

const RABBIT_SET = "spec.override.statefulSet.spec";
const cloudNativePG = { group: "postgresql.cnpg.io", versions: ["v1"], repository: "cloudnative-pg/cloudnative-pg" };

export const DATA_KINDS: readonly OperatorKind[] = [
  { ...connect, kind: "KafkaConnect", shortNames: ["kc"] },
  { ...connect, kind: "KafkaMirrorMaker2", shortNames: ["kmm2"] },
  {
    ...strimzi,
    kind: "KafkaBridge",
    shortNames: ["kb"],
    containers: ["spec.template.bridgeContainer", "spec.template.initContainer"],
  },
  {
    group: "rabbitmq.com",
    kind: "RabbitmqCluster",
    versions: ["v1beta1"],
    shortNames: ["rmq"],
    repository: "rabbitmq/cluster-operator",
    file: "internal/resource/statefulset.go",
    onChange: ROLLS,
    pods: [{ template: `${RABBIT_SET}.template`, presentIf: "spec" }],
    holds: [
      pausedBy("label", "rabbitmq.com/pauseReconciliation", "true"),
      onDelete(`${RABBIT_SET}.updateStrategy.type`),
      partition(`${RABBIT_SET}.updateStrategy.rollingUpdate.partition`),
    ],
  },
  {
    ...cloudNativePG,
    kind: "Cluster",
    file: "pkg/reconciler/instance/metadata.go",
    onChange: "patches the running pods, and restarts none",
    podSpec: "spec",
    podAnnotations: "spec.inheritedMetadata.annotations",
    references: mountedList("spec.projectedVolumeTemplate.sources", "name"),
    holds: [
      {
        reason: "CloudNativePG updates annotations in place",
        remedy: "after a change, run kubectl cnpg restart with the cluster's name",
      },
    ],
  },
  {
    ...cloudNativePG,
    kind: "Pooler",
    file: "pkg/specs/pgbouncer/deployments.go",
    onChange: ROLLS,
    pods: [{ template: "spec.template", presentIf: "spec" }],
  },
];
