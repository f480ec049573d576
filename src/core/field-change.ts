import { groupBy } from "./collections.js";
import { child, isEmpty, isFields, isList, type Path, setField, type Value } from "./value.js";

/** One field to set or, with no value, to remove. */
export interface FieldChange {
  readonly path: Path;
  readonly value: Value | undefined;
}

export interface Change extends FieldChange {
  /** What it is about, for reports: a source, or the hold. */
  readonly subject: string;
}

/**
 * `value` with the changes made, sharing all that they do not touch. Missing maps are created, and a map that loses
 * its last field goes too, so that removing stamps undoes adding them.
 */
export function withChanges(value: Value | undefined, changes: readonly FieldChange[], depth = 0): Value | undefined {
  const here = changes.findLast(({ path }) => path.length === depth);
  if (here) return here.value;
  const byStep = groupBy(changes, ({ path }) => path[depth] ?? "");
  if (isList(value)) {
    return value.map((item, index) => {
      const within = byStep.get(index);
      return within ? (withChanges(item, within, depth + 1) ?? null) : item;
    });
  }
  const fields: Record<string, Value> = isFields(value) ? { ...value } : {};
  for (const [step, within] of byStep) {
    const changed = withChanges(child(fields, step), within, depth + 1);
    if (changed === undefined) Reflect.deleteProperty(fields, step);
    else setField(fields, String(step), changed);
  }
  return isEmpty(fields) ? undefined : fields;
}
