import type { Document } from "../documents/split.js";
import type { Place } from "../input.js";
import type { ObjectId } from "../names.js";
import { type Fields, type Path } from "../value.js";
import { describePath } from "../kinds/paths.js";
import { locatePods, type PodLocation } from "../kinds/pods.js";
import type { Kind } from "../kinds/row.js";
import { type Annotations, type Manifest, readAnnotations, readFields, readId } from "./manifest.js";
import { readReferences, type Reference } from "./references.js";

export interface PodTemplate {
  /** Tells it from the other templates of its object, also after a list is reordered: `spec.nodeSets[hot].podTemplate`. */
  readonly name: string;
  readonly paths: PodLocation;
  /** Those that bear on stamps, the stamps themselves included. */
  readonly annotations: Annotations;
  readonly references: readonly Reference[];
  /** The map that holds the annotations, if it can be edited without parsing the rest of the workload. */
  readonly metadataSection?: Document | undefined;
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
    pods: locatePods(row, value).map((paths) => readPod(manifest, paths)),
  };
}

function readPod(manifest: Manifest, paths: PodLocation): PodTemplate {
  const mustBeMaps: Path[] = [...paths.specs, paths.annotations.slice(0, -1), paths.annotations];
  for (const path of mustBeMaps) readFields(manifest, path);
  return {
    name: describePath(manifest.value, paths.template ?? paths.annotations),
    paths,
    annotations: readAnnotations(manifest, paths.annotations),
    references: readReferences(manifest, paths),
    metadataSection: manifest.sectionOf?.(paths.annotations.slice(0, -1)),
  };
}
