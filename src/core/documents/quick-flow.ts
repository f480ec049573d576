// The quick parser's half for text within a line: quoted scalars, flow collections, and all of JSON.
import { MAX_DEPTH, tooDeep } from "./limits.js";
import { quotedEnd, quotedText } from "./scalar-text.js";
import { plainKey, plainValue } from "./scalars.js";
import type { Entry, Node, Scalar } from "./tree.js";

/** Thrown on anything but everyday YAML. One instance serves, so that giving up builds no stack trace. */
export const UNSURE = new Error("The full parser must decide.");

// YAML allows an implicit key no more than 1024 characters.
export const LONGEST_KEY = 1000;

const PLAIN_IN_FLOW = /(?:[^-\s?:,[\]{}#&*!|>'"%@`]|-(?![\s[{]))[^]*?(?=[\n\t?,[\]{}#]|:[\s,[\]{}])/y;
const JSON_WORD = /[-+.\w]+/y;

// The names that kubectl and the full parser end at the same place.
const ANCHOR_NAME = /[\w-]+(?=[ \n,\]}])/y;

export class FlowParser {
  private anchors: Map<string, Node> | undefined;

  constructor(
    private readonly text: string,
    private readonly dialect: "yaml" | "json",
  ) {}

  node(start: number, depth: number): Node {
    const first = this.text[start];
    if (first === "{" || first === "[") {
      if (depth >= MAX_DEPTH) throw tooDeep(start);
      return first === "{" ? this.mapping(start, depth + 1) : this.sequence(start, depth + 1);
    }
    if (first === '"' || first === "'") return this.quoted(start);
    if (first === "*") return this.alias(start);
    if (first === "&") {
      const nameEnd = this.nameEnd(start);
      if (this.text[nameEnd] !== " ") throw UNSURE;
      const at = this.skipBlanks(nameEnd);
      if (this.text[at] === "&") throw UNSURE;
      return this.anchor(start, this.node(at, depth));
    }
    const end = this.plainEnd(start);
    return { type: "scalar", start, end, value: plainValue(this.text.slice(start, end)) };
  }

  /** The end of the anchor or alias at `start`. */
  nameEnd(start: number): number {
    ANCHOR_NAME.lastIndex = start + 1;
    if (!ANCHOR_NAME.test(this.text)) throw UNSURE;
    return ANCHOR_NAME.lastIndex;
  }

  /** Gives `node` the name of the anchor at `start`. */
  anchor(start: number, node: Node): Node {
    if (node.type === "alias") throw UNSURE;
    (this.anchors ??= new Map()).set(this.text.slice(start + 1, this.nameEnd(start)), node);
    return node;
  }

  private alias(start: number): Node {
    const end = this.nameEnd(start);
    const target = this.anchors?.get(this.text.slice(start + 1, end));
    if (!target) throw UNSURE;
    target.aliased = true;
    return { type: "alias", start, end, target };
  }

  quoted(start: number): Scalar & { readonly value: string } {
    const end = quotedEnd(this.text, start);
    if (end === -1) throw UNSURE;
    const value =
      this.dialect === "json" ? (JSON.parse(this.text.slice(start, end)) as string) : quotedText(this.text, start, end);
    return { type: "scalar", start, end, value };
  }

  private plainEnd(start: number): number {
    const pattern = this.dialect === "json" ? JSON_WORD : PLAIN_IN_FLOW;
    pattern.lastIndex = start;
    if (!pattern.test(this.text)) throw UNSURE;
    let end = pattern.lastIndex;
    while (this.text[end - 1] === " ") end--;
    return end;
  }

  private mapping(start: number, depth: number): Node {
    const entries: Entry[] = [];
    let at = this.skipBlanks(start + 1);
    while (this.text[at] !== "}") {
      const entry = this.entry(at, depth);
      entries.push(entry);
      at = this.nextMember(entry.value.end, "}");
    }
    return { type: "mapping", flow: true, indent: 0, start, end: at + 1, entries };
  }

  private entry(start: number, depth: number): Entry {
    const { text } = this;
    const quoted = text[start] === '"' || text[start] === "'" ? this.quoted(start) : undefined;
    const keyEnd = quoted?.end ?? this.plainEnd(start);
    const key = quoted?.value ?? plainKey(text.slice(start, keyEnd), start);
    const colon = this.skipBlanks(keyEnd);
    if (text[colon] !== ":") throw UNSURE;
    if (this.dialect === "yaml") {
      const spaced = quoted || text[colon + 1] === " " || text[colon + 1] === "\n";
      if (!spaced || colon - start > LONGEST_KEY || text.slice(start, colon).includes("\n")) throw UNSURE;
    }
    const merge = !quoted && key === "<<";
    return { key, merge, start, colonEnd: colon + 1, value: this.node(this.skipBlanks(colon + 1), depth) };
  }

  private sequence(start: number, depth: number): Node {
    const items: Node[] = [];
    let at = this.skipBlanks(start + 1);
    while (this.text[at] !== "]") {
      const item = this.node(at, depth);
      items.push(item);
      at = this.nextMember(item.end, "]");
    }
    return { type: "sequence", flow: true, start, end: at + 1, items };
  }

  private nextMember(from: number, closer: string): number {
    const at = this.skipBlanks(from);
    if (this.text[at] === ",") return this.skipBlanks(at + 1);
    if (this.text[at] !== closer) throw UNSURE;
    return at;
  }

  private skipBlanks(from: number): number {
    const { text } = this;
    for (let at = from; ; at++) {
      const character = text[at];
      if (character === "#" && at > from) at = text.indexOf("\n", at);
      else if (character === "\t" || character === "\r") {
        if (this.dialect === "yaml") throw UNSURE;
      } else if (character !== " " && character !== "\n") return at;
    }
  }
}
