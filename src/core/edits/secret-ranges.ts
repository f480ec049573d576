import { unlessFailure } from "../diagnostic.js";
import { parse } from "../documents/parse.js";
import { type Document, split, textOf } from "../documents/split.js";
import { locate, type Node } from "../documents/tree.js";
import type { Input } from "../input.js";
import { manifestsOf } from "../objects/from-document.js";

export interface Range {
  readonly start: number;
  readonly end: number;
}

// `kubectl apply` copies a Secret's values into an annotation.
const VALUE_FIELDS = new Set(["data", "stringData", "spec", "annotations", "<<"]);

/** The node and all that its aliases stand for. */
function withAnchors(node: Node, found = new Set<Node>()): Set<Node> {
  if (found.has(node)) return found;
  found.add(node);
  if (node.type === "alias") withAnchors(node.target, found);
  else if (node.type === "mapping") node.entries.forEach(({ value }) => withAnchors(value, found));
  else if (node.type === "sequence") node.items.forEach((item) => withAnchors(item, found));
  return found;
}

function valueNodes(object: Node | undefined): Node[] {
  if (object?.type !== "mapping") return object ? [object] : [];
  return object.entries.flatMap(({ key, value }) =>
    key === "metadata" ? valueNodes(value) : VALUE_FIELDS.has(key) ? value : [],
  );
}

function rangesIn(document: Document): Range[] {
  const parsed = parse(document);
  const secrets = manifestsOf(document, parsed).filter(({ kind }) => kind.endsWith("Secret"));
  return secrets
    .flatMap(({ origin }) => valueNodes(locate(parsed.root, origin?.path ?? []).node))
    .flatMap((node) => [node, ...[...withAnchors(node)].filter(({ aliased }) => aliased)])
    .map(({ start, end }) => ({ start: parsed.placeAt(start).offset, end: parsed.placeAt(end).offset }));
}

/** Where an input may hold a Secret's values, in order of start. A diff must not show these. */
export function secretRanges(input: Input): Range[] {
  // The kind may be spelled with an escape.
  const candidates = split(input).filter((document) => /Secret|\\/.test(textOf(document)));
  // A document that does not parse is hidden whole.
  return candidates
    .flatMap((document) => unlessFailure(() => rangesIn(document)) ?? [document])
    .sort((a, b) => a.start - b.start);
}
