// The three ways in which Argo CD merges one map into another.
import { child, type Fields, isEmpty, isFields, type Value } from "../../../core/value.js";

type Combine = (weak: Value | undefined, strong: Value, key: string) => Value | undefined;

function mergeWith(weak: Fields, strong: Fields, combine: Combine): Fields {
  const keys = [...new Set([...Object.keys(weak), ...Object.keys(strong)])];
  return Object.fromEntries(
    keys.flatMap((key) => {
      const [under, over] = [child(weak, key), child(strong, key)];
      const merged = over === undefined ? under : combine(under, over, key);
      return merged === undefined ? [] : [[key, merged]];
    }),
  );
}

/** Maps merge, and all else is replaced. */
export function mergeDeep(weak: Fields, strong: Fields): Fields {
  return mergeWith(weak, strong, (under, over) => (isFields(under) && isFields(over) ? mergeDeep(under, over) : over));
}

/** RFC 7386: as `mergeDeep`, but null removes a field. */
export function mergePatch(value: Value | undefined, patch: Fields): Fields {
  return mergeWith(isFields(value) ? value : {}, patch, (under, over) =>
    isFields(over) ? mergePatch(under, over) : (over ?? undefined),
  );
}

export function isZero(value: Value | undefined): boolean {
  return isEmpty(value) || value === "" || value === false || value === 0;
}

/** A generator's template over the set's. Go cannot tell an empty field from an absent one. */
export function mergeTemplates(weak: Fields, strong: Fields): Fields {
  return mergeWith(weak, strong, (under, over, key) => {
    if (isFields(under) && isFields(over) && key !== "valuesObject") return mergeTemplates(under, over);
    return isZero(over) ? (under ?? over) : over;
  });
}
