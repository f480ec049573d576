// The Prometheus, OpenTelemetry and Grafana operators.
import type { NameField } from "../declaration.js";
import { onDelete, paused } from "../holds.js";
import { type OperatorKind, ROLLS } from "./operator.js";

function secretKey(path: string, as: NameField["as"]): NameField {
  return { kind: "Secret", name: `${path}.name`, key: `${path}.key`, as };
}

const prometheusOperator = {
  group: "monitoring.coreos.com",
  versions: ["v1"],
  repository: "prometheus-operator/prometheus-operator",
  onChange: ROLLS,
  podSpec: "spec",
  podAnnotations: "spec.podMetadata.annotations",
  holds: [paused("spec.paused"), onDelete("spec.updateStrategy.type")],
};

// The config reloader watches the generated config and the rules, but not these lists.
const mountedByName = { configMapLists: ["spec.configMaps"], secretLists: ["spec.secrets"] };

const THANOS_FILES = ["query", "alertmanagers", "objectStorage", "tracing"].map((name) => `spec.${name}Config`);

const openTelemetry = {
  group: "opentelemetry.io",
  versions: ["v1alpha1"],
  repository: "open-telemetry/opentelemetry-operator",
  onChange: ROLLS,
  podSpec: "spec",
  podAnnotations: "spec.podAnnotations",
};

const unmanaged = {
  field: "spec.managementState",
  is: ["unmanaged"],
  reason: "it is unmanaged",
  remedy: "set spec.managementState to managed",
};

export const MONITORING_KINDS: readonly OperatorKind[] = [
  {
    ...prometheusOperator,
    ...mountedByName,
    kind: "Prometheus",
    shortNames: ["prom"],
    file: "pkg/prometheus/server/statefulset.go",
    containers: ["spec.thanos"],
    references: [secretKey("spec.thanos.objectStorageConfig", "env"), secretKey("spec.thanos.tracingConfig", "env")],
  },
  {
    ...prometheusOperator,
    ...mountedByName,
    kind: "PrometheusAgent",
    versions: ["v1alpha1"],
    shortNames: ["promagent"],
    file: "pkg/prometheus/agent/statefulset.go",
  },
  // Its config reloader watches `spec.secrets` and `spec.configMaps`.
  { ...prometheusOperator, kind: "Alertmanager", shortNames: ["am"], file: "pkg/alertmanager/statefulset.go" },
  {
    ...prometheusOperator,
    kind: "ThanosRuler",
    shortNames: ["ruler"],
    file: "pkg/thanos/statefulset.go",
    references: [...THANOS_FILES, "spec.alertRelabelConfigs"].map((path) => secretKey(path, "file")),
  },
  {
    ...openTelemetry,
    kind: "OpenTelemetryCollector",
    versions: ["v1beta1", "v1alpha1"],
    shortNames: ["otelcol", "otelcols"],
    file: "internal/manifests/manifestutils/annotations.go",
    containers: ["spec.additionalContainers[]"],
    // The target allocator's pods take the collector's annotations.
    envLists: ["spec.targetAllocator.env"],
    configMapLists: ["spec.configmaps"],
    holds: [
      unmanaged,
      onDelete("spec.daemonSetUpdateStrategy.type"),
      onDelete("spec.updateStrategy.type"),
      {
        field: "spec.mode",
        is: ["sidecar"],
        reason: "it runs as a sidecar in other pods",
        remedy: "name its sources in rollstamp/extra on the workloads that it is injected into",
      },
    ],
  },
  {
    ...openTelemetry,
    kind: "TargetAllocator",
    file: "internal/manifests/targetallocator/annotations.go",
    containers: ["spec.additionalContainers[]"],
    holds: [unmanaged],
  },
  { ...openTelemetry, kind: "OpAMPBridge", file: "internal/manifests/opampbridge/annotations.go" },
  {
    group: "grafana.integreatly.org",
    kind: "Grafana",
    versions: ["v1beta1"],
    repository: "grafana/grafana-operator",
    file: "controllers/reconcilers/grafana/deployment_reconciler.go",
    onChange: `${ROLLS}; from v5.23 the operator follows all but projected and CSI volumes by itself`,
    pods: [{ template: "spec.deployment.spec.template", presentIf: "spec" }],
    holds: [paused("spec.suspend"), paused("spec.deployment.spec.paused")],
  },
];
