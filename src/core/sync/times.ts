// When a source was written and when pods read it. The server cuts both to whole seconds.
import { type Fields, fieldsAt, isEmpty, listAt, numberAt, textAt, type Value, valueAt } from "../value.js";

const DATA_FIELDS = ["f:data", "f:binaryData", "f:stringData"];

/** The last write by a field manager that owns data. Removing a key leaves no trace here. */
export function lastWriteOf(source: Fields): number | undefined {
  const times = listAt(source, "metadata", "managedFields")
    .filter((entry) => DATA_FIELDS.some((field) => field in fieldsAt(entry, "fieldsV1")))
    .map((entry) => Date.parse(textAt(entry, "time") ?? ""));
  return times.length > 0 && !times.some(Number.isNaN) ? Math.max(...times) : undefined;
}

/** The starts of the containers that still matter. */
export interface PodStarts {
  readonly all: readonly number[];
  /** `Infinity` if there is none. */
  readonly earliest: number;
  /** Among the pods of the revision that the newest pod has. */
  readonly earliestOfNewest: number;
  /** When the oldest pod was created that has a container with no start yet. `Infinity` if there is none. */
  readonly oldestStarting: number;
}

function createdAt(pod: Fields): number {
  return Date.parse(textAt(pod, "metadata", "creationTimestamp") ?? "") || 0;
}

/** When a container last read its sources. One that has never started will read them as they are. */
function lastStart(container: Value, pod: Fields): number | undefined {
  const { running, terminated } = fieldsAt(container, "state");
  const run = running ?? terminated ?? valueAt(container, ["lastState", "terminated"]);
  if (run) return Date.parse(textAt(run, "startedAt") ?? "") || 0;
  return numberAt(container, "restartCount") ? createdAt(pod) : undefined;
}

/** What an init container made of a source stays until the pod goes, so its start counts after it has ended. */
function containersOf(pod: Fields): Value[] {
  return [...listAt(pod, "status", "initContainerStatuses"), ...listAt(pod, "status", "containerStatuses")];
}

function startsOf(pod: Fields): number[] {
  const containers = containersOf(pod);
  // A pod that runs and says nothing of its containers may have started at any time.
  if (textAt(pod, "status", "phase") === "Running" && containers.every((each) => isEmpty(fieldsAt(each, "state"))))
    return [0];
  return containers.flatMap((container) => lastStart(container, pod) ?? []);
}

function isStarting(pod: Fields): boolean {
  return startsOf(pod).length < Math.max(containersOf(pod).length, 1);
}

function isStaying(pod: Fields): boolean {
  const hasEnded = ["Failed", "Succeeded"].includes(textAt(pod, "status", "phase") ?? "");
  return !hasEnded && !textAt(pod, "metadata", "deletionTimestamp");
}

function revisionOf(pod: Fields | undefined): string | undefined {
  const labels = ["pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash", "deployment"];
  return labels.map((label) => textAt(pod, "metadata", "labels", label)).find(Boolean);
}

export function podStarts(pods: readonly Fields[]): PodStarts {
  const staying = pods.filter(isStaying);
  const newest = revisionOf(staying.toSorted((a, b) => createdAt(b) - createdAt(a))[0]);
  const earliest = (times: readonly number[]): number => times.reduce((a, b) => Math.min(a, b), Infinity);
  const all = staying.flatMap(startsOf);
  return {
    all,
    earliest: earliest(all),
    earliestOfNewest: earliest(staying.filter((pod) => revisionOf(pod) === newest).flatMap(startsOf)),
    oldestStarting: earliest(staying.filter(isStarting).map(createdAt)),
  };
}

/** The part of a pod that `podStarts` and `podsByOwner` read. */
export function podOutline(pod: Fields): Fields {
  const {
    labels = {},
    ownerReferences = [],
    creationTimestamp = null,
    deletionTimestamp = null,
  } = fieldsAt(pod, "metadata");
  const states = (field: string): Value =>
    listAt(pod, "status", field).map((each) => ({
      state: fieldsAt(each, "state"),
      lastState: fieldsAt(each, "lastState"),
      restartCount: numberAt(each, "restartCount") ?? 0,
    }));
  return {
    metadata: { labels, ownerReferences, creationTimestamp, deletionTimestamp },
    status: {
      phase: textAt(pod, "status", "phase") ?? "",
      containerStatuses: states("containerStatuses"),
      initContainerStatuses: states("initContainerStatuses"),
    },
  };
}
