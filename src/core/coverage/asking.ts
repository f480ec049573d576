// Whether an object that is not read as a workload asks for stamps.
import { reloaderOf, usesReloader } from "../compat/reloader.js";
import { usesWave } from "../compat/wave.js";
import { controlsOf } from "../graph/controls.js";
import type { Annotations } from "../objects/manifest.js";
import { type OtherObject, otherId } from "../objects/other.js";
import type { Settings } from "../settings.js";
import { fieldsAt } from "../value.js";

const MAY_ASK = /rollstamp\/enabled|stakater\.com\/|pusher\.com\//;

function annotationsOf(object: OtherObject): Annotations {
  if (!object.mayHold(MAY_ASK)) return {};
  const all = fieldsAt(object.head()?.value, "metadata", "annotations");
  return Object.fromEntries(
    Object.entries(all).flatMap(([key, value]) => (typeof value === "object" ? [] : [[key, String(value)]])),
  );
}

/** What its annotation or a rule says. */
export function enabledOf(object: OtherObject, { rules = [] }: Settings): boolean | undefined {
  return controlsOf(rules.length > 0 ? [{ id: otherId(object), row: object.row }] : [], annotationsOf(object), rules)
    .enabled;
}

/** Only an annotation or a rule that names the kind counts, as a rule for every kind is not meant for Services. */
export function asksForStamps(object: OtherObject, { rules = [] }: Settings): boolean {
  const named = rules.filter(({ match, enabled }) => enabled === false || !/^[^/]*[*?]/.test(match));
  return enabledOf(object, { rules: named }) === true;
}

export function asksPeer(annotations: Annotations, template: Annotations = {}): boolean {
  return usesWave(annotations) || usesReloader(reloaderOf(annotations, template));
}

export function otherAsksPeer(object: OtherObject): boolean {
  return asksPeer(annotationsOf(object));
}
