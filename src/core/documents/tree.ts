import type { Path, Value } from "../value.js";

interface Span {
  /** After any anchor or tag. */
  readonly start: number;
  /** Always on the node's last line, never past its line feed. */
  readonly end: number;
  /** Some alias points here. */
  aliased?: boolean;
}

export interface Scalar extends Span {
  readonly type: "scalar";
  readonly value: Value;
}

export interface Alias extends Span {
  readonly type: "alias";
  readonly target: Node;
}

export interface Sequence extends Span {
  readonly type: "sequence";
  readonly flow: boolean;
  readonly items: readonly Node[];
}

export interface Mapping extends Span {
  readonly type: "mapping";
  readonly flow: boolean;
  /** The column of a block mapping's keys. */
  readonly indent: number;
  readonly entries: readonly Entry[];
}

export interface Entry {
  readonly key: string;
  /** The key is a plain `<<`. */
  readonly merge: boolean;
  readonly start: number;
  /** Just after the colon, or after the key if it has none. */
  readonly colonEnd: number;
  readonly value: Node;
}

export type Node = Scalar | Alias | Sequence | Mapping;

/** A fault at an offset of the text being parsed. Its message never quotes that text, which may be a Secret. */
export class SyntaxFault extends Error {
  constructor(
    message: string,
    readonly offset: number,
    readonly code: "bad-syntax" | "limit" = "bad-syntax",
  ) {
    super(message);
  }
}

export function resolved(node: Node): Exclude<Node, Alias> {
  return node.type === "alias" ? resolved(node.target) : node;
}

export function childrenOf(node: Node): readonly Node[] {
  if (node.type === "mapping") return node.entries.map(({ value }) => value);
  return node.type === "sequence" ? node.items : [];
}

/** What a `<<` merges, weakest first: in `<<: [a, b]` the first wins. */
export function mergedNodes({ value }: Entry): readonly Node[] {
  return value.type === "sequence" ? value.items.toReversed() : [value];
}

/** The entries that count. kubectl applies keys and merges in the order written, so the last one wins. */
export function effectiveEntries(mapping: Mapping): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  for (const entry of mapping.entries) {
    if (!entry.merge) entries.set(entry.key, entry);
    else {
      for (const node of mergedNodes(entry).map(resolved)) {
        if (node.type === "mapping") effectiveEntries(node).forEach((merged, key) => entries.set(key, merged));
      }
    }
  }
  return entries;
}

function entryOf(mapping: Mapping, key: string): Entry | undefined {
  const last = mapping.entries.findLast((entry) => entry.merge || entry.key === key);
  return last?.merge ? effectiveEntries(mapping).get(key) : last;
}

/** Follows `path` as far as it exists. `offset` is that of the last key or item reached. */
export function locate(root: Node, path: Path): { readonly node: Node | undefined; readonly offset: number } {
  let node = root;
  let offset = root.start;
  for (const step of path) {
    const parent = resolved(node);
    const entry = parent.type === "mapping" ? entryOf(parent, String(step)) : undefined;
    const next = parent.type === "sequence" ? parent.items[Number(step)] : entry?.value;
    if (!next) return { node: undefined, offset };
    node = next;
    offset = entry?.start ?? next.start;
  }
  return { node, offset };
}
