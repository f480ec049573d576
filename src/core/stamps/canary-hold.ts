import { Failure } from "../diagnostic.js";
import type { Policy } from "../graph/policy.js";
import { shortName } from "../names.js";
import { CANARY_PARTITION } from "../kinds/workloads.js";
import { type Path, valueAt } from "../value.js";
import type { Change } from "../field-change.js";

export const STRATEGY_TYPE: Path = ["spec", "updateStrategy", "type"];
export const PARTITION: Path = ["spec", "updateStrategy", "rollingUpdate", "partition"];

export function wantsCanary({ workload, controls, leftOut }: Policy): boolean {
  return Boolean(workload.row.ordered && controls.canary && !leftOut && workload.pods.length > 0);
}

/** Sets the partition that holds every pod for `rollout`, or removes it. No other partition is ever removed. */
export function holdChanges(policy: Policy): Change[] {
  const { value, id, row, place, pods } = policy.workload;
  if (!row.ordered || pods.length === 0) return [];
  const subject = "the canary hold";
  if (!wantsCanary(policy)) {
    return valueAt(value, PARTITION) === CANARY_PARTITION ? [{ subject, path: PARTITION, value: undefined }] : [];
  }
  if (valueAt(value, STRATEGY_TYPE) === "OnDelete") {
    throw new Failure("canary-on-delete", {
      message: `${shortName(id)} asks for a canary, but its update strategy is OnDelete`,
      hint: "use RollingUpdate, or remove rollstamp/canary",
      place,
    });
  }
  const wanted = [
    { subject, path: STRATEGY_TYPE, value: "RollingUpdate" },
    { subject, path: PARTITION, value: CANARY_PARTITION },
  ];
  return wanted.filter((change) => valueAt(value, change.path) !== change.value);
}
