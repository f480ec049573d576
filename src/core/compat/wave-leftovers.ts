// What old versions of Wave left behind.
import type { Diagnostic } from "../diagnostic.js";
import { WAVE_SWITCH } from "./wave.js";
import { liveId, uidOf } from "../objects/live.js";
import type { ObjectId } from "../names.js";
import { type Fields, listAt, textAt, valueAt } from "../value.js";

export const WAVE_FINALIZER = "wave.pusher.com/finalizer";

export interface OwnedSource extends ObjectId {
  readonly owners: readonly (ObjectId & { readonly uid: string })[];
}

export interface Leftovers {
  /** Sources that would be deleted along with these owners. */
  readonly ownerReferences: readonly OwnedSource[];
  /** Workloads whose deletion would hang. */
  readonly finalizers: readonly ObjectId[];
}

export interface MigrateReport extends Leftovers {
  readonly applied: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

function hasFinalizer(workload: Fields): boolean {
  return listAt(workload, "metadata", "finalizers").includes(WAVE_FINALIZER);
}

export function managedByWave(workload: Fields): boolean {
  return hasFinalizer(workload) || textAt(workload, "metadata", "annotations", WAVE_SWITCH) !== undefined;
}

export function leftovers(workloads: readonly Fields[], sources: readonly Fields[]): Leftovers {
  const byUid = new Map(workloads.filter(managedByWave).map((workload) => [uidOf(workload), liveId(workload)]));
  const ownerReferences = sources.flatMap((source) => {
    const owners = listAt(source, "metadata", "ownerReferences").flatMap((reference) => {
      const uid = textAt(reference, "uid") ?? "";
      const owner = byUid.get(uid);
      const isWaves =
        valueAt(reference, ["controller"]) === false && valueAt(reference, ["blockOwnerDeletion"]) === true;
      return owner && isWaves ? { ...owner, uid } : [];
    });
    return owners.length > 0 ? { ...liveId(source), owners } : [];
  });
  return { ownerReferences, finalizers: workloads.filter(hasFinalizer).map(liveId) };
}
