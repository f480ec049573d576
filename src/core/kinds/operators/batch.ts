// Jobs, stream processing and model serving: KEDA, LeaderWorkerSet, Flink and Ray.
import type { PodDeclaration } from "../declaration.js";
import { partition } from "../holds.js";
import { type OperatorKind, ROLLS } from "./operator.js";

/** Flink merges a manager's template over the common one, so a mount in one may use a volume of the other. */
function flinkManager(at: string): PodDeclaration {
  const template = `${at}.podTemplate`;
  return { template, presentIf: `${template}.spec`, morePodSpecs: ["spec.podTemplate.spec"] };
}

function rayPods(at: string): PodDeclaration[] {
  return [
    { template: `${at}.headGroupSpec.template`, containers: [`${at}.autoscalerOptions`] },
    { template: `${at}.workerGroupSpecs[].template` },
  ];
}

const ray = { group: "ray.io", versions: ["v1", "v1alpha1"], repository: "ray-project/kuberay" };
const RAY_UPGRADE = "spec.upgradeStrategy.type";

export const BATCH_KINDS: readonly OperatorKind[] = [
  {
    group: "keda.sh",
    kind: "ScaledJob",
    versions: ["v1alpha1"],
    shortNames: ["sj"],
    repository: "kedacore/keda",
    file: "controllers/keda/scaledjob_controller.go",
    onChange: "deletes the running Jobs, unless `spec.rollout.strategy` is `gradual`",
    templates: ["spec.jobTargetRef.template"],
    runsToCompletion: true,
  },
  {
    group: "leaderworkerset.x-k8s.io",
    kind: "LeaderWorkerSet",
    versions: ["v1"],
    shortNames: ["lws"],
    repository: "kubernetes-sigs/lws",
    file: "pkg/utils/revision/revision_utils.go",
    onChange: `${ROLLS}, a group at a time`,
    templates: ["spec.leaderWorkerTemplate.leaderTemplate", "spec.leaderWorkerTemplate.workerTemplate"],
    holds: [partition("spec.rolloutStrategy.rollingUpdateConfiguration.partition")],
  },
  {
    group: "flink.apache.org",
    kind: "FlinkDeployment",
    versions: ["v1beta1"],
    shortNames: ["flinkdep"],
    repository: "apache/flink-kubernetes-operator",
    file: "flink-kubernetes-operator/src/main/java/org/apache/flink/kubernetes/operator/config/FlinkConfigBuilder.java",
    onChange: "redeploys the job by its `upgradeMode`; the default, `stateless`, drops its state",
    pods: [{ template: "spec.podTemplate" }, flinkManager("spec.jobManager"), flinkManager("spec.taskManager")],
  },
  {
    ...ray,
    kind: "RayCluster",
    file: "ray-operator/controllers/ray/raycluster_controller.go",
    onChange: "recreates all pods if `spec.upgradeStrategy.type` is `Recreate`, and otherwise none",
    pods: rayPods("spec"),
    holds: [
      {
        field: RAY_UPGRADE,
        isNot: ["Recreate"],
        reason: "KubeRay keeps its pods when a template changes",
        remedy: `set ${RAY_UPGRADE} to Recreate, or delete its pods`,
      },
    ],
  },
  {
    ...ray,
    kind: "RayService",
    file: "ray-operator/controllers/ray/rayservice_controller.go",
    onChange: "starts a new RayCluster and moves the traffic to it",
    pods: rayPods("spec.rayClusterConfig"),
    holds: [
      {
        field: RAY_UPGRADE,
        is: ["None"],
        reason: "its upgrade strategy is None",
        remedy: `set ${RAY_UPGRADE} to NewCluster`,
      },
    ],
  },
];
