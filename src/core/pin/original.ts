// What pinning needs to know of a plain ConfigMap or Secret, beside its keys.
import type { Source, Stored } from "../objects/source.js";
import { type Fields, fieldsAt, textAt } from "../value.js";
import type { CopyContent } from "./name.js";

export interface Original extends CopyContent {
  readonly name: string;
  /** As the manifest states it. */
  readonly namespace: string | undefined;
  readonly annotations: Fields;
  readonly labels: Fields;
  /** The keys that a Secret has under `stringData`. */
  readonly textKeys: ReadonlySet<string>;
}

const known = new WeakMap<Source, Original | undefined>();

function read({
  id,
  manifest,
  content,
  producer,
}: Source & { manifest?: () => { value: Fields } }): Original | undefined {
  const keys: ReadonlyMap<string, Stored> | undefined = content()?.keys;
  if (!manifest || !keys || producer || id.kind === "SecretProviderClass") return undefined;
  const { value } = manifest();
  return {
    kind: id.kind,
    name: id.name,
    namespace: textAt(value, "metadata", "namespace") || undefined,
    type: (id.kind === "Secret" && textAt(value, "type")) || undefined,
    keys,
    annotations: fieldsAt(value, "metadata", "annotations"),
    labels: fieldsAt(value, "metadata", "labels"),
    textKeys: new Set(Object.keys(fieldsAt(value, "stringData"))),
  };
}

/** Nothing is returned for a producer, whose content is not known. */
export function originalOf(source: Source): Original | undefined {
  if (!known.has(source)) known.set(source, read(source));
  return known.get(source);
}
