// When a source was written and when pods read it. The server cuts both to whole seconds.
import { type Fields, fieldsAt, isEmpty, listAt, textAt, type Value } from "../value.js";

const DATA_FIELDS = ["f:data", "f:binaryData", "f:stringData"];

/** The last write by a field manager that owns data. Removing a key leaves no trace here. */
export function lastWriteOf(source: Fields): number | undefined {
  const times = listAt(source, "metadata", "managedFields")
    .filter((entry) => DATA_FIELDS.some((field) => field in fieldsAt(entry, "fieldsV1")))
    .map((entry) => Date.parse(textAt(entry, "time") ?? ""));
  return times.length > 0 && !times.some(Number.isNaN) ? Math.max(...times) : undefined;
}

/** The earliest start of a container that still matters, or `Infinity` if there is none. */
export interface PodStarts {
  readonly earliest: number;
  /** Among the pods of the revision that the newest pod has. */
  readonly earliestOfNewest: number;
}

/** What an init container made of a source stays until the pod goes, so its start counts after it has ended. */
function startOf(pod: Fields): number {
  const init = listAt(pod, "status", "initContainerStatuses");
  const states = [...init, ...listAt(pod, "status", "containerStatuses")].map((each) => fieldsAt(each, "state"));
  // A pod that runs and says nothing of its containers may have started at any time.
  if (textAt(pod, "status", "phase") === "Running" && states.every(isEmpty)) return 0;
  const running = states.map((state) => state.running);
  const completed = init.map((each) => fieldsAt(each, "state", "terminated")).filter(({ exitCode }) => exitCode === 0);
  const started = (state: Value | undefined): number => Date.parse(textAt(state, "startedAt") ?? "") || 0;
  return Math.min(...[...running, ...completed].filter(Boolean).map(started));
}

function revisionOf(pod: Fields | undefined): string | undefined {
  const labels = ["pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash", "deployment"];
  return labels.map((label) => textAt(pod, "metadata", "labels", label)).find(Boolean);
}

export function podStarts(pods: readonly Fields[]): PodStarts {
  const staying = pods.filter((pod) => !textAt(pod, "metadata", "deletionTimestamp"));
  const created = (pod: Fields): number => Date.parse(textAt(pod, "metadata", "creationTimestamp") ?? "");
  const newest = revisionOf(staying.toSorted((a, b) => created(b) - created(a))[0]);
  const earliest = (some: readonly Fields[]): number => some.reduce((at, pod) => Math.min(at, startOf(pod)), Infinity);
  return {
    earliest: earliest(staying),
    earliestOfNewest: earliest(staying.filter((pod) => revisionOf(pod) === newest)),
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
    listAt(pod, "status", field).map((each) => ({ state: fieldsAt(each, "state") }));
  return {
    metadata: { labels, ownerReferences, creationTimestamp, deletionTimestamp },
    status: {
      phase: textAt(pod, "status", "phase") ?? "",
      containerStatuses: states("containerStatuses"),
      initContainerStatuses: states("initContainerStatuses"),
    },
  };
}
