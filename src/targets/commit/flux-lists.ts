// Adds rollstamp's items to the lists of a file, and removes them again. Every other byte stays.
import { byBytes } from "../../core/collections.js";
import { parse, type Parsed } from "../../core/documents/parse.js";
import { type Document, split, textOf } from "../../core/documents/split.js";
import { locate } from "../../core/documents/tree.js";
import { editDocument } from "../../core/edits/edit.js";
import { splice } from "../../core/edits/splice.js";
import { type FieldChange, withChanges } from "../../core/field-change.js";
import { equal, listAt, type Path, type Value } from "../../core/value.js";
import { MARK, writtenFor } from "./flux-patches.js";

/** In a kustomization, a Flux Kustomization and a HelmRelease. */
const LISTS: readonly Path[] = [["patches"], ["spec", "patches"], ["spec", "postRenderers"]];
/** A formatter may fold a quoted line at any space. */
export const MARK_PATTERN = new RegExp(MARK.trim().replaceAll(" ", "[\\s\\\\]+"));

function edited(document: Document, changes: readonly FieldChange[]): string {
  return splice(document.input.text, editDocument(document, changes));
}

/** rollstamp's items come last and are sorted, so that the bytes do not depend on which targets a run takes. */
export function withItems(
  name: string,
  text: string,
  documentIndex: number,
  list: Path,
  items: readonly Value[],
): string {
  const document = split({ name, text })[documentIndex];
  if (!document) return text;
  const old = listAt(parse(document).value, ...list);
  const owner = (item: Value | undefined): string => (item && writtenFor(item)?.join(" ")) || "";
  const at = old.findLastIndex((item) => byBytes(owner(item), owner(items[0])) <= 0) + 1;
  return edited(document, [{ path: list, value: old.toSpliced(at, 0, ...items) }]);
}

/** rollstamp starts no list in brackets inside a block, so such a list was there before, and empty. */
function wasEmptyList({ root }: Parsed, list: Path): boolean {
  const [holder, node] = [locate(root, list.slice(0, -1)).node, locate(root, list).node];
  return holder?.type === "mapping" && !holder.flow && node?.type === "sequence" && node.flow;
}

export function withoutItems(name: string, text: string, goes: (owner: readonly string[]) => boolean): string {
  const kept = (items: readonly Value[]): Value[] =>
    items.flatMap((item) => {
      const owner = writtenFor(item);
      if (owner) return goes(owner) ? [] : [item];
      // The user has added to rollstamp's post-renderer.
      const patches = listAt(item, "kustomize", "patches");
      if (!patches.some(writtenFor)) return [item];
      const rest = kept(patches);
      return [withChanges(item, [{ path: ["kustomize", "patches"], value: rest.length > 0 ? rest : undefined }]) ?? {}];
    });
  const edits = split({ name, text }).flatMap((document) => {
    if (!MARK_PATTERN.test(textOf(document))) return [];
    const parsed = parse(document);
    const changes = LISTS.flatMap((path) => {
      const old = listAt(parsed.value, ...path);
      const rest = kept(old);
      return equal(rest, old)
        ? []
        : [{ path, value: rest.length > 0 || wasEmptyList(parsed, path) ? rest : undefined }];
    });
    return changes.length > 0 ? editDocument(document, changes) : [];
  });
  return splice(text, edits);
}
