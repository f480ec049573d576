import type { Place } from "../input.js";
import type { ObjectId } from "../names.js";
import { type Fields, isEmpty, type Path, valueAt } from "../value.js";
import type { Kind, PodPaths } from "../kinds/workloads.js";
import { type Annotations, type Manifest, readAnnotations, readFields, readId } from "./manifest.js";
import { readReferences, type Reference } from "./references.js";

export interface PodTemplate {
  readonly paths: PodPaths;
  /** Those that bear on stamps, the stamps themselves included. */
  readonly annotations: Annotations;
  readonly references: readonly Reference[];
}

export interface Workload extends Pick<Manifest, "apiVersion" | "origin"> {
  readonly id: ObjectId;
  readonly row: Kind;
  readonly value: Fields;
  readonly place: Place | undefined;
  readonly annotations: Annotations;
  readonly pods: readonly PodTemplate[];
}

export function readWorkload(manifest: Manifest, row: Kind, defaultNamespace: string): Workload {
  const { apiVersion, origin, value } = manifest;
  return {
    id: readId(manifest, defaultNamespace),
    apiVersion,
    origin,
    row,
    value,
    place: manifest.placeOf([]),
    annotations: readAnnotations(manifest, ["metadata", "annotations"]),
    pods: row.pods.filter((paths) => hasPod(manifest, paths)).map((paths) => readPod(manifest, paths)),
  };
}

/** A template with no pod spec is a fragment, such as a patch, whose stamps are not ours to remove. */
function hasPod({ value }: Manifest, { spec }: PodPaths): boolean {
  return !isEmpty(valueAt(value, spec));
}

function readPod(manifest: Manifest, paths: PodPaths): PodTemplate {
  const mustBeMaps: Path[] = [paths.spec, paths.annotations.slice(0, -1), paths.annotations];
  for (const path of mustBeMaps) readFields(manifest, path);
  return {
    paths,
    annotations: readAnnotations(manifest, paths.annotations),
    references: readReferences(manifest, paths),
  };
}
