// Finds references in an object of unknown shape, by the lists that it borrows from a pod spec.
import type { SourceKind, SourceName } from "../names.js";
import { isFields, isList, listAt, type Path, textAt, type Value } from "../value.js";

export const POD_LIST = /env|volumes/i;

const NAME_FIELDS: readonly (readonly [SourceKind, Path])[] = [
  ["ConfigMap", ["valueFrom", "configMapKeyRef", "name"]],
  ["Secret", ["valueFrom", "secretKeyRef", "name"]],
  ["ConfigMap", ["configMapRef", "name"]],
  ["Secret", ["secretRef", "name"]],
  ["ConfigMap", ["configMap", "name"]],
  ["Secret", ["secret", "secretName"]],
  ["Secret", ["secret", "name"]],
  ["SecretProviderClass", ["csi", "volumeAttributes", "secretProviderClass"]],
];

export function podReferencesIn(object: Value): SourceName[] {
  const found: SourceName[] = [];
  // An alias can make one value appear many times.
  const visited = new Set<Value>([object]);
  for (const value of visited) {
    if (!isFields(value) && !isList(value)) continue;
    for (const [field, inner] of Object.entries<Value>(value as Record<string, Value>)) {
      if (typeof inner === "object") visited.add(inner);
      if (!isList(inner) || !POD_LIST.test(field)) continue;
      for (const item of inner.flatMap((each) => [each, ...listAt(each, "projected", "sources")])) {
        for (const [kind, path] of NAME_FIELDS) {
          const name = textAt(item, ...path);
          if (name) found.push({ kind, name });
        }
      }
    }
  }
  return found;
}
