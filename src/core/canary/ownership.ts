// Changing the partition makes us its field manager. Left so, server-side apply and Helm 4 conflict with us, and a
// hold that is dropped from the manifest stays for ever. So each change is followed by handing the field back.
import { PARTITION } from "../stamps/canary-hold.js";
import { withChanges } from "../field-change.js";
import { type Fields, listAt, textAt, type Value, valueAt } from "../value.js";
import { type Owner, recordOf } from "./observe.js";

export const FIELD_MANAGER = "rollstamp";

const OWNED = ["fieldsV1", ...PARTITION.map((step) => `f:${step}`)];

function entriesOf(statefulSet: Fields): readonly Value[] {
  return listAt(statefulSet, "metadata", "managedFields");
}

function isOurs(entry: Value): boolean {
  return textAt(entry, "manager") === FIELD_MANAGER;
}

/** Who owns the partition, or did before we took it. */
export function partitionOwners(statefulSet: Fields): readonly Owner[] {
  const owners = entriesOf(statefulSet)
    .filter((entry) => valueAt(entry, OWNED) && !isOurs(entry))
    .map((entry) => ({ manager: textAt(entry, "manager") ?? "", operation: textAt(entry, "operation") ?? "" }));
  return owners.length > 0 ? owners : (recordOf(statefulSet)?.owners ?? []);
}

/** The `managedFields` with the partition handed back, if that is still to do. */
export function handedBack(statefulSet: Fields): Value[] | undefined {
  const entries = entriesOf(statefulSet);
  const owners = partitionOwners(statefulSet);
  if (owners.length === 0 || !entries.some((entry) => isOurs(entry) && valueAt(entry, OWNED))) return undefined;
  const belongsTo = (entry: Value, { manager, operation }: Owner): boolean =>
    textAt(entry, "manager") === manager && textAt(entry, "operation") === operation && !textAt(entry, "subresource");
  // The server drops the entry of a manager that owned nothing else.
  const dropped = owners.filter((owner) => !entries.some((entry) => belongsTo(entry, owner)));
  return [...entries, ...dropped.map((owner) => ({ ...owner, apiVersion: "apps/v1", fieldsType: "FieldsV1" }))].map(
    (entry) => {
      if (isOurs(entry)) return withChanges(entry, [{ path: OWNED, value: undefined }]) ?? entry;
      return owners.some((owner) => belongsTo(entry, owner))
        ? (withChanges(entry, [{ path: OWNED, value: {} }]) ?? entry)
        : entry;
    },
  );
}
