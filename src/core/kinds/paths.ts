// Paths that cross lists and maps, and the places in one object that they stand for.
import { child, isFields, isList, type Path, textAt, type Value, valueAt } from "../value.js";

/** A path in which a step may be `[]`, each item of a list, or `*`, each value of a map. */
export type Pattern = readonly string[];

const EACH_ITEM = "[]";
const EACH_VALUE = "*";

export function parsePattern(text: string): Pattern {
  return text.replaceAll(EACH_ITEM, `.${EACH_ITEM}`).split(".");
}

function isWildcard(step: string | number): boolean {
  return step === EACH_ITEM || step === EACH_VALUE;
}

export function hasWildcard(pattern: Path): boolean {
  return pattern.some(isWildcard);
}

/** Every place in `value` that the pattern stands for. The steps after the last wildcard need not exist. */
export function expand(value: Value | undefined, pattern: Path): Path[] {
  const at = pattern.findIndex(isWildcard);
  if (at === -1) return [pattern];
  const head = pattern.slice(0, at);
  const within = valueAt(value, head);
  const items = pattern[at] === EACH_ITEM && isList(within) ? [...within.keys()] : [];
  const steps = pattern[at] === EACH_VALUE && isFields(within) ? Object.keys(within) : items;
  return steps.flatMap((step) =>
    expand(child(within, step), pattern.slice(at + 1)).map((tail) => [...head, step, ...tail]),
  );
}

/** Makes `pattern` follow the items that `place`, an expansion of `anchor`, took where the two start alike. */
export function alongside(pattern: Path, anchor: Path, place: Path): Path {
  const parting = pattern.findIndex((step, index) => step !== anchor[index]);
  const shared = parting === -1 ? pattern.length : parting;
  return [...place.slice(0, shared), ...pattern.slice(shared)];
}

/** As in `spec.nodeSets[hot].podTemplate`. An item is called by its name, which outlasts a change of order. */
export function describePath(value: Value | undefined, path: Path): string {
  const steps = path.map((step, depth) => {
    if (typeof step === "string") return step === EACH_ITEM ? step : `.${step}`;
    const item = valueAt(value, path.slice(0, depth + 1));
    return `[${textAt(item, "name") ?? textAt(item, "groupName") ?? step}]`;
  });
  return steps.join("").slice(1);
}
