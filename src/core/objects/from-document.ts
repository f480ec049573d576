import { Failure } from "../diagnostic.js";
import { parse, type Parsed } from "../documents/parse.js";
import { sectionAt } from "../documents/section.js";
import type { Document } from "../documents/split.js";
import { locate } from "../documents/tree.js";
import type { Place } from "../input.js";
import { type Fields, isFields, isList, type Path, textAt } from "../value.js";
import type { Manifest } from "./manifest.js";

function placeIn({ root, placeAt }: Parsed, path: Path): Place {
  return placeAt(locate(root, path).offset);
}

/** The Kubernetes objects of a document: itself, a List's items, or none. Each holds on to the syntax tree. */
export function manifestsOf(document: Document, parsed: Parsed = parse(document)): Manifest[] {
  const manifestAt = (path: Path, value: Fields, apiVersion?: string, kind?: string): Manifest[] => {
    if (apiVersion === undefined || !kind) return [];
    const placeOf = (within: Path): Place => placeIn(parsed, [...path, ...within]);
    const sectionOf = (within: Path): Document | undefined => sectionAt(document, parsed, [...path, ...within]);
    if (!kind.endsWith("List") || !isList(value.items))
      return apiVersion ? [{ apiVersion, kind, value, origin: { document, path }, placeOf, sectionOf }] : [];
    // The items of a typed list may leave out what the list's own kind implies.
    return value.items.flatMap((item, index) => {
      if (!isFields(item)) return [];
      const itemKind = textAt(item, "kind") ?? kind.slice(0, -"List".length);
      return manifestAt([...path, "items", index], item, textAt(item, "apiVersion") ?? apiVersion, itemKind);
    });
  };
  const { value } = parsed;
  if (isList(value) && !document.input.discovered && value.some((item) => textAt(item, "apiVersion"))) {
    throw new Failure("bad-value", {
      message: "this is a bare list of objects, which kubectl refuses",
      hint: "put them under items in a List, or make each a document",
      place: placeIn(parsed, []),
    });
  }
  if (!isFields(value)) return [];
  const kind = textAt(value, "kind");
  // kubectl takes a List that states no version of its own.
  const isBareList = kind?.endsWith("List") && isList(value.items);
  return manifestAt([], value, textAt(value, "apiVersion") || (isBareList ? "" : undefined), kind);
}

/** The same manifest without its syntax tree. Only an error needs a place later, so parsing again is cheap enough. */
export function detached({ apiVersion, kind, value, origin }: Manifest): Manifest {
  const placeOf = (path: Path): Place | undefined =>
    origin && placeIn(parse(origin.document), [...origin.path, ...path]);
  return { apiVersion, kind, value, origin, placeOf };
}
