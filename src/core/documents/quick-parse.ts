// Parses the YAML that tools print, many times faster than the full parser. It gives up on tags, explicit keys,
// tabs and every mistake; test/unit/properties holds its trees equal to the full parser's.
import { plainKeyAt } from "./keys.js";
import { MAX_DEPTH, tooDeep } from "./limits.js";
import { FlowParser, LONGEST_KEY, UNSURE } from "./quick-flow.js";
import { blockText, foldLines } from "./scalar-text.js";
import { plainKey, plainValue } from "./scalars.js";
import { SyntaxFault, type Entry, type Node } from "./tree.js";

const TAB = 0x09;
const LINE_FEED = 0x0a;
const SPACE = 0x20;
const HASH = 0x23;
const AMPERSAND = 0x26;
const DASH = 0x2d;
const COLON = 0x3a;
// Most runs end before the engine optimises a loop over characters, while a regular expression is fast at once.
const EVERYDAY_KEY = /[A-Za-z][\w./-]{0,300}:(?=[ \n])/y;
const EVERYDAY_TEXT = /[^\n\t:#]*/y;
const INDICATORS = new Set("?:,[]{}#&*!|>'\"%@`\ufeff");
const END_OF_TEXT = -1;

class BlockParser {
  /** The first character not yet read, and its column. */
  private at = 0;
  private column = 0;
  /** Where the colon ends of the key that was read last. */
  private colonEnd = 0;
  private readonly flow: FlowParser;

  constructor(private readonly text: string) {
    this.flow = new FlowParser(text, "yaml");
  }

  document(): Node {
    this.seekContent(0);
    if (this.column === END_OF_TEXT) throw UNSURE;
    const root = this.block(-1, 0);
    if (this.column !== END_OF_TEXT || root.type === "scalar") throw UNSURE;
    return root;
  }

  private block(parentIndent: number, depth: number): Node {
    const isList = this.atDash();
    const key = isList ? undefined : this.key();
    if (!isList && key === undefined) return this.inline(this.at, parentIndent, depth);
    if (depth >= MAX_DEPTH) throw tooDeep(this.at);
    return key === undefined ? this.sequence(depth + 1) : this.mapping(key, depth + 1);
  }

  private mapping(firstKey: string, depth: number): Node {
    const { at: start, column: indent } = this;
    const entries: Entry[] = [];
    for (let key: string | undefined = firstKey; key !== undefined; key = this.key()) {
      const { at: entryStart, colonEnd } = this;
      const value = this.entryValue(colonEnd, indent, depth);
      const merge = key === "<<" && this.startsPlain(entryStart);
      entries.push({ key, merge, start: entryStart, colonEnd, value });
      if (this.column < indent) return { type: "mapping", flow: false, indent, start, end: value.end, entries };
      if (this.column > indent) break;
    }
    throw UNSURE;
  }

  private entryValue(colonEnd: number, indent: number, depth: number): Node {
    const at = this.skipSpaces(colonEnd);
    if (this.text.charCodeAt(at) === AMPERSAND) return this.anchored(at, indent, depth, true);
    if (!this.endsLine(at)) return this.inline(at, indent, depth);
    this.finishLine(colonEnd);
    const nested = this.column > indent || (this.column === indent && this.atDash());
    return nested ? this.block(indent, depth) : empty(colonEnd);
  }

  /** The value after the anchor at `start`. Only under a key may a list stand at its parent's column. */
  private anchored(start: number, indent: number, depth: number, underKey: boolean): Node {
    const nameEnd = this.flow.nameEnd(start);
    const at = this.skipSpaces(nameEnd);
    if (!this.endsLine(at)) {
      if (at === nameEnd) throw UNSURE;
      return this.flow.anchor(start, this.inline(at, indent, depth));
    }
    this.finishLine(nameEnd);
    if (this.column <= indent && !(underKey && this.column === indent && this.atDash())) throw UNSURE;
    return this.flow.anchor(start, this.block(indent, depth));
  }

  private sequence(depth: number): Node {
    const { at: start, column: indent } = this;
    const items: Node[] = [];
    let item: Node;
    do {
      const afterDash = this.at + 1;
      const at = this.skipSpaces(afterDash);
      if (this.text.charCodeAt(at) === AMPERSAND) item = this.anchored(at, indent, depth, false);
      else {
        if (this.endsLine(at)) this.finishLine(afterDash);
        else {
          this.column += at - this.at;
          this.at = at;
        }
        item = this.column > indent ? this.block(indent, depth) : empty(afterDash);
      }
      items.push(item);
    } while (this.column === indent && this.atDash());
    if (this.column > indent) throw UNSURE;
    return { type: "sequence", flow: false, start, end: item.end, items };
  }

  private key(): string | undefined {
    const { text, at } = this;
    EVERYDAY_KEY.lastIndex = at;
    if (EVERYDAY_KEY.test(text)) return plainKeyAt(text, at, (this.colonEnd = EVERYDAY_KEY.lastIndex) - 1);
    const quoted = text[at] === '"' || text[at] === "'" ? this.flow.quoted(at) : undefined;
    if (!quoted && !this.startsPlain(at)) return undefined;
    const colon = quoted ? this.skipSpaces(quoted.end) : this.plainStop(at);
    if (text.charCodeAt(colon) !== COLON || !this.isBlank(colon + 1)) return undefined;
    const written = text.slice(at, this.trimEnd(colon));
    if (colon - at > LONGEST_KEY || (quoted && written.includes("\n"))) throw UNSURE;
    this.colonEnd = colon + 1;
    return quoted ? quoted.value : plainKey(written, at);
  }

  private inline(start: number, parentIndent: number, depth: number): Node {
    if (this.startsPlain(start)) return this.plain(start, parentIndent);
    const first = this.text[start];
    if (first === "|" || first === ">") {
      const { value, end, next } = blockText(this.text, start, parentIndent);
      this.seekContent(next);
      return { type: "scalar", start, end, value };
    }
    // Anchors are read by `anchored`. Any other flow scalar would be read by the wrong rules.
    if (first === "&" || first === "-") throw UNSURE;
    const node = this.flow.node(start, depth);
    this.finishLine(node.end);
    return node;
  }

  private plain(start: number, parentIndent: number): Node {
    const { text } = this;
    let stop = this.plainStop(start);
    const firstLineEnd = this.trimEnd(stop);
    this.finishLine(firstLineEnd);
    if (this.column <= parentIndent) {
      return { type: "scalar", start, end: firstLineEnd, value: plainValue(text.slice(start, firstLineEnd)) };
    }
    while (text.charCodeAt(stop) === LINE_FEED) {
      let lineStart = stop + 1;
      let at = this.skipSpaces(lineStart);
      while (text.charCodeAt(at) === LINE_FEED) at = this.skipSpaces((lineStart = at + 1));
      if (at >= text.length || at - lineStart <= parentIndent || text.charCodeAt(at) === HASH) break;
      stop = this.plainStop(at);
    }
    const end = this.trimEnd(stop);
    this.finishLine(end);
    return { type: "scalar", start, end, value: plainValue(foldLines(text.slice(start, end))) };
  }

  private startsPlain(at: number): boolean {
    const code = this.text.charCodeAt(at);
    if (code >= 0x61 && code <= 0x7a) return true;
    return code === DASH ? !this.isBlank(at + 1) : !INDICATORS.has(this.text.charAt(at));
  }

  /** Where plain text stops on this line: at the line feed, a comment or a key's colon. */
  private plainStop(from: number): number {
    const { text } = this;
    for (let at = from; ; at++) {
      EVERYDAY_TEXT.lastIndex = at;
      EVERYDAY_TEXT.test(text);
      const code = text.charCodeAt((at = EVERYDAY_TEXT.lastIndex));
      if (code === LINE_FEED || (code === COLON && this.isBlank(at + 1))) return at;
      if (code === HASH && text.charCodeAt(at - 1) === SPACE) return at;
      if (code === TAB) throw UNSURE;
    }
  }

  private finishLine(from: number): void {
    if (this.text.charCodeAt(from) === LINE_FEED) return this.seekContent(from + 1);
    const at = this.skipSpaces(from);
    if (!this.endsLine(at)) throw UNSURE;
    this.seekContent(this.text.indexOf("\n", at) + 1);
  }

  private seekContent(from: number): void {
    const { text } = this;
    for (let lineStart = from; lineStart < text.length; lineStart = text.indexOf("\n", this.at) + 1) {
      this.at = this.skipSpaces(lineStart);
      this.column = this.at - lineStart;
      const code = text.charCodeAt(this.at);
      if (code === TAB) throw UNSURE;
      if (code !== LINE_FEED && code !== HASH) return;
    }
    this.column = END_OF_TEXT;
  }

  private atDash(): boolean {
    return this.text.charCodeAt(this.at) === DASH && this.isBlank(this.at + 1);
  }

  private endsLine(at: number): boolean {
    const code = this.text.charCodeAt(at);
    return code === LINE_FEED || (code === HASH && this.text.charCodeAt(at - 1) === SPACE);
  }

  private isBlank(at: number): boolean {
    const code = this.text.charCodeAt(at);
    return code === SPACE || code === LINE_FEED;
  }

  private skipSpaces(from: number): number {
    let at = from;
    while (this.text.charCodeAt(at) === SPACE) at++;
    return at;
  }

  private trimEnd(from: number): number {
    let at = from;
    while (this.text.charCodeAt(at - 1) === SPACE) at--;
    return at;
  }
}

function empty(at: number): Node {
  return { type: "scalar", start: at, end: at, value: null };
}

/** `text` has only line feeds for line ends, and ends in one. Nothing is returned when unsure. */
export function quickParse(text: string): Node | undefined {
  try {
    return new BlockParser(text).document();
  } catch (error) {
    // What looks like a mistake may be the start of something that only the full parser knows.
    if (error === UNSURE || (error instanceof SyntaxFault && error.code !== "limit")) return undefined;
    throw error;
  }
}
