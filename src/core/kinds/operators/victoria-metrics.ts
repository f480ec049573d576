// The VictoriaMetrics operator. It replaces the pods of its StatefulSets itself, so OnDelete holds nothing back.
import type { PodDeclaration } from "../declaration.js";
import { paused } from "../holds.js";
import { type OperatorKind, ROLLS } from "./operator.js";

/** The fields that all of its components share. */
function component(at: string): PodDeclaration {
  return {
    podSpec: at,
    podAnnotations: `${at}.podMetadata.annotations`,
    envLists: [`${at}.extraEnvs`],
    envFromLists: [`${at}.extraEnvsFrom`],
    secretLists: [`${at}.secrets`],
    configMapLists: [`${at}.configMaps`],
  };
}

const single = component("spec");

/** A config reloader beside the program watches `spec.configMaps`. */
const reloadsConfigMaps = { ...single, configMapLists: [] };

/** A VMAlert has a config reloader only if it selects VMRules. */
const SELECTS_RULES = ["spec.selectAllByDefault", "spec.ruleSelector", "spec.ruleNamespaceSelector"];

function cluster(...components: string[]): PodDeclaration[] {
  const balancer = { ...component("spec.requestsLoadBalancer.spec"), secretLists: [], configMapLists: [] };
  return [...components.map((name) => component(`spec.${name}`)), balancer];
}

const holds = [paused("spec.paused")];

function row(kind: string, version: string, file: string, pods: readonly PodDeclaration[] = [single]): OperatorKind {
  return {
    group: "operator.victoriametrics.com",
    kind,
    versions: [version],
    repository: "VictoriaMetrics/operator",
    file: `internal/controller/operator/factory/${kind.toLowerCase()}/${file}`,
    onChange: ROLLS,
    pods,
    holds,
  };
}

export const VICTORIA_METRICS_KINDS: readonly OperatorKind[] = [
  // An agent that only ingests may have no config reloader.
  row("VMAgent", "v1beta1", "vmagent.go", [reloadsConfigMaps, { ...single, presentIf: "spec.ingestOnlyMode" }]),
  row("VMAlert", "v1beta1", "vmalert.go", [reloadsConfigMaps, { ...single, absentIf: SELECTS_RULES }]),
  // VMAlertmanager and VMAnomaly accept `extraEnvsFrom`, but do not hand it to the pods.
  {
    ...row("VMAlertmanager", "v1beta1", "statefulset.go", [{ ...reloadsConfigMaps, envFromLists: [] }]),
    shortNames: ["vma"],
  },
  row("VMAuth", "v1beta1", "vmauth.go"),
  row("VMSingle", "v1beta1", "vmsingle.go"),
  row("VMCluster", "v1beta1", "vmcluster.go", cluster("vminsert", "vmselect", "vmstorage")),
  row("VMAnomaly", "v1", "statefulset.go", [{ ...single, envFromLists: [] }]),
  row("VLAgent", "v1", "vlagent.go"),
  row("VLSingle", "v1", "vlsingle.go"),
  row("VLCluster", "v1", "vlstorage.go", cluster("vlinsert", "vlselect", "vlstorage")),
  row("VTSingle", "v1", "vtsingle.go"),
  row("VTCluster", "v1", "storage.go", cluster("insert", "select", "storage")),
];
