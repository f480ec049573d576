// Changes as merge patches, for `--patch` and for the file that a rendered target commits.
import type { WorkloadChanges } from "./edit.js";
import type { ObjectId } from "../names.js";
import type { Workload } from "../objects/workload.js";
import { type FieldChange, withChanges } from "../field-change.js";
import { isOwnedChange } from "../stamps/owned.js";
import { equal, type Fields, fieldsAt, isFields, type Path, textAt, type Value } from "../value.js";

/** The fields by which a patch names its object. */
export function patchNaming(apiVersion: string, { kind, namespace, name }: ObjectId): Fields {
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }) } };
}

/** As written, not as `-n` fills it in: a patch must match what the renderer holds. */
function identityOf({ apiVersion, id, value }: Workload): Fields {
  return patchNaming(apiVersion, { ...id, namespace: textAt(value, "metadata", "namespace") ?? "" });
}

export function mergePatches(all: readonly WorkloadChanges[]): Fields[] {
  return all
    .filter(({ changes }) => changes.length > 0)
    .map(({ workload, changes }) =>
      fieldsAt(
        withChanges(
          identityOf(workload),
          changes.map(({ path, value }) => ({ path, value: value ?? null })),
        ),
      ),
    );
}

/** The changes that make `before` into `after`, field by field. */
export function changesBetween(before: Value | undefined, after: Value | undefined, path: Path = []): FieldChange[] {
  if (equal(before, after) || (before === null && after === undefined)) return [];
  if (!isFields(after) && !(isFields(before) && after === undefined)) return [{ path, value: after }];
  const [old, now] = [fieldsAt(before), fieldsAt(after)];
  const keys = new Set([...Object.keys(old), ...Object.keys(now)]);
  return [...keys].sort().flatMap((key) => changesBetween(old[key], now[key], [...path, key]));
}

function changesOf(patch: Value, path: Path): FieldChange[] {
  if (!isFields(patch)) return [{ path, value: patch ?? undefined }];
  return Object.entries(patch).flatMap(([key, value]) => changesOf(value, [...path, key]));
}

export function patchKey(object: Value): string {
  return [["apiVersion"], ["kind"], ["metadata", "namespace"], ["metadata", "name"]]
    .map((path) => textAt(object, ...path))
    .join(" ");
}

/** Whether a patch sets a field that rollstamp does not own, and so hides later edits of that field. */
export function overridesManifest(patch: Fields): boolean {
  return changesOf(patch.spec ?? {}, ["spec"]).some((change) => !isOwnedChange(change));
}

/** What earlier patches do to the fields of these workloads that rollstamp owns. */
export function patchChanges(workloads: readonly Workload[], patches: readonly Fields[]): WorkloadChanges[] {
  const byKey = new Map(patches.map((patch) => [patchKey(patch), patch]));
  return workloads.map((workload) => {
    const spec = byKey.get(patchKey(identityOf(workload)))?.spec;
    return { workload, changes: spec ? changesOf(spec, ["spec"]).filter(isOwnedChange) : [] };
  });
}
