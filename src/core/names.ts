import { getOrAdd } from "./collections.js";
import { matchesGlob } from "./glob.js";
import type { KindNames } from "./kinds/declaration.js";
import { PRODUCERS } from "./kinds/producers.js";
import { isCalled, SOURCE_KIND_NAMES, SOURCE_KINDS, type SourceKind } from "./kinds/spelling.js";
import { KINDS } from "./kinds/workloads.js";

export { SOURCE_KINDS, type SourceKind };

export interface ObjectId {
  readonly kind: string;
  /** Empty if the object has none. */
  readonly namespace: string;
  readonly name: string;
}

/** How a pod or an annotation names a source. Only annotations can state a namespace. */
export interface SourceName {
  readonly kind: SourceKind;
  readonly name: string;
  readonly namespace?: string;
}

export function idKey({ kind, namespace, name }: ObjectId): string {
  return `${kind}/${namespace}/${name}`;
}

/** As kubectl and our flags write it. */
export function shortName({ kind, name }: Pick<ObjectId, "kind" | "name">): string {
  return `${kind.toLowerCase()}/${name}`;
}

export function fullName(id: ObjectId): string {
  return id.namespace ? `${shortName(id)} in ${id.namespace}` : shortName(id);
}

export function idOf({ kind, namespace, name }: ObjectId): ObjectId {
  return { kind, namespace, name };
}

/** Reads `KIND/NAME` or `KIND/NAMESPACE/NAME`. */
export function parseSourceName(text: string): SourceName | undefined {
  const [word = "", ...parts] = text.split("/");
  const kind = SOURCE_KIND_NAMES.find((names) => isCalled(names, word) && !/[*?]/.test(word))?.kind;
  const [first, second] = parts;
  if (!kind || !first || second === "" || parts.length > 2) return undefined;
  return second === undefined ? { kind, name: first } : { kind, namespace: first, name: second };
}

const builtInNames = new Map<string, readonly KindNames[]>();

function namesOfKind(kind: string): readonly KindNames[] {
  return getOrAdd(builtInNames, kind, () => {
    const known = [...SOURCE_KIND_NAMES, ...PRODUCERS, ...KINDS].filter((names) => names.kind === kind);
    return known.length > 0 ? known : [{ group: "", kind }];
  });
}

/**
 * Whether a `KIND/GLOB` or `KIND/NAMESPACE/GLOB` pattern covers an object. The kind may be a glob too.
 * Pass the object's row where it is known: without it, every built-in kind of that name lends its spellings.
 */
export function matchesPattern(pattern: string, id: ObjectId, row?: KindNames): boolean {
  const [word = "", first = "", second] = pattern.split("/");
  const isNamed =
    second === undefined
      ? matchesGlob(first, id.name)
      : matchesGlob(first, id.namespace) && matchesGlob(second, id.name);
  return isNamed && (row ? [row] : namesOfKind(id.kind)).some((names) => isCalled(names, word));
}

export function matchesAny(patterns: readonly string[] | undefined, id: ObjectId): boolean {
  return patterns?.some((pattern) => matchesPattern(pattern, id)) ?? false;
}

export function isSourcePattern(pattern: string): boolean {
  return parseSourceName(pattern.replace(/^\*\//, "secret/")) !== undefined;
}

export function commaList(text: string | undefined): string[] {
  return text ? text.split(",").flatMap((entry) => entry.trim() || []) : [];
}
