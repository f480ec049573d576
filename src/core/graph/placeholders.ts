// Values that something fills in after the manifest is read, so that no stamp can follow them.
import type { Source, Stored } from "../objects/source.js";
import type { Unrendered } from "./unrendered.js";
import type { View } from "./view.js";

export interface Placeholder {
  readonly key: string;
  /** `masked`: `flux build` hid a SOPS value, and the text says nothing about it. */
  readonly form: "masked" | "variable" | "path";
}

const VARIABLE = /(?<!\$)\$\{[#!]?([A-Za-z_]\w*)/g;
const VAULT_PATH = /<path:[^<>#\s]+#[^<>\n]+>/;

function formOf(
  { bytes, isPlaceholder }: Stored,
  isUnknown?: (name: string) => boolean,
): Placeholder["form"] | undefined {
  if (bytes.length < 32 && /^(?:\{"mask":")?\*\*SOPS\*\*(?:"\})?$/.test(bytes.toString())) return "masked";
  if (bytes.includes("<path:") && VAULT_PATH.test(bytes.toString())) return "path";
  if (isPlaceholder) return "variable";
  if (!isUnknown || !bytes.includes("${")) return undefined;
  return [...bytes.toString().matchAll(VARIABLE)].some(([, name = ""]) => isUnknown(name)) ? "variable" : undefined;
}

// Many workloads may share one view of thousands of keys.
const inLargeViews = new WeakMap<View, readonly Placeholder[]>();
const LARGE = 16;

export function placeholdersIn(view: View, { place }: Source, unrendered: Unrendered): readonly Placeholder[] {
  const known = view.size > LARGE ? inLargeViews.get(view) : undefined;
  if (known) return known;
  const names = place?.input.unknownVariables;
  const isSubstituted = place !== undefined && unrendered.isSubstituted(place.input);
  const isUnknown = isSubstituted ? () => true : names && ((name: string) => names.includes(name));
  const found: Placeholder[] = [];
  for (const [key, value] of view) {
    const form = formOf(value, isUnknown);
    if (form) found.push({ key, form });
  }
  if (view.size > LARGE) inLargeViews.set(view, found);
  return found;
}
