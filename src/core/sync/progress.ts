// Whether a workload has finished rolling, from its own status, so that no pod has to be watched.
import type { Workload } from "../objects/workload.js";
import { canonicalJson, type Fields, fieldsAt, listAt, numberAt, textAt, type Value, valueAt } from "../value.js";
import { shortDigest, SYNCED } from "./record.js";

export interface RolloutStatus {
  /** The generation of the pod template's holder that the status is about. `Infinity` if the kind does not say. */
  readonly observed: number;
  readonly isComplete: boolean;
}

function conditionOf(status: Fields, type: string): Value | undefined {
  return listAt(status, "conditions").find((each) => textAt(each, "type") === type);
}

function observedGeneration({ row, value }: Workload): number {
  const status = fieldsAt(value, "status");
  const borrows = row.templateRef && valueAt(value, row.templateRef);
  const inCondition = listAt(status, "conditions").map((each) => numberAt(each, "observedGeneration"));
  // Argo Rollouts writes both as strings.
  const stated = borrows ? status.workloadObservedGeneration : (status.observedGeneration ?? inCondition.find(Boolean));
  return Number(stated) || (row.group === "apps" ? 0 : Infinity);
}

function isComplete({ row, value }: Workload): boolean {
  const status = fieldsAt(value, "status");
  const count = (field: string): number => numberAt(status, field) ?? 0;
  if (row.runsToCompletion || Object.keys(status).length === 0) return true;
  if ("desiredNumberScheduled" in status) {
    const wanted = count("desiredNumberScheduled");
    return count("updatedNumberScheduled") >= wanted && count("numberAvailable") >= wanted;
  }
  if (row.podsThrough === undefined) {
    const states = ["Ready", "Available"].map((type) => textAt(conditionOf(status, type), "status") ?? "True");
    return states.every((state) => state === "True");
  }
  const wanted = numberAt(value, "spec", "replicas") ?? 1;
  const updated = count("updatedReplicas");
  // These two stay true when a pod fails later on, which is then no fault of the rollout.
  if (status.updateRevision && status.currentRevision === status.updateRevision) return true;
  const hasCompleted = textAt(conditionOf(status, "Progressing"), "reason") === "NewReplicaSetAvailable";
  return updated >= wanted && count("replicas") <= updated && (hasCompleted || count("availableReplicas") >= wanted);
}

export function rolloutStatus(runner: Workload): RolloutStatus {
  return { observed: observedGeneration(runner), isComplete: isComplete(runner) };
}

export function hasRolledOut({ observed, isComplete }: RolloutStatus, generation: number): boolean {
  return observed >= generation && isComplete;
}

export function hasUpdatedPods(runner: Workload, generation: number): boolean {
  const counts = ["updatedReplicas", "updatedNumberScheduled"].map((field) => numberAt(runner.value, "status", field));
  return observedGeneration(runner) >= generation && counts.some(Boolean);
}

export function generationOf({ value }: Pick<Workload, "value">): number {
  return numberAt(value, "metadata", "generation") ?? 0;
}

/** Differs after a later deploy, whose rollout is then not a restart by `sync`. */
export function templatesDigest({ pods, value }: Workload): string {
  const templates = pods.map(({ paths }) => [
    ...paths.specs.map((path) => fieldsAt(value, ...path)),
    { ...fieldsAt(value, ...paths.annotations), [SYNCED]: null },
  ]);
  return shortDigest(canonicalJson(templates));
}
