import { Failure, unlessFailure } from "../diagnostic.js";
import { countBelow, type Input, type Place } from "../input.js";
import type { Value } from "../value.js";
import { evaluate } from "./evaluate.js";
import { fullParse } from "./full-parse.js";
import { FlowParser } from "./quick-flow.js";
import { quickParse } from "./quick-parse.js";
import { refuseCommentedJson, slipAt } from "./slips.js";
import { type Document, split, textOf } from "./split.js";
import { type Node, SyntaxFault } from "./tree.js";

/** A parsed document. It is large, so nothing keeps it beyond the work at hand. */
export interface Parsed {
  /** The document with line feeds for line ends and, in YAML, one at its end. The tree's offsets count in this. */
  readonly text: string;
  readonly root: Node;
  readonly value: Value;
  /** From an offset in `text` to one in the input. */
  readonly placeAt: (offset: number) => Place;
}

// eslint-disable-next-line no-control-regex -- they are what it looks for
export const UNSUPPORTED_CHARACTER = /[\0-\x08\x0b-\x1f\x85\u2028\u2029](?<!\r(?=\n))/;
const LINE_BREAKS: Readonly<Record<string, string>> = {
  "\r": "lone carriage return (CR)",
  "\x85": "next line character (NEL)",
  "\u2028": "line separator (LS)",
  "\u2029": "paragraph separator (PS)",
};

export function parse(document: Document): Parsed {
  const { input, start, end, dialect } = document;
  const written = textOf(document);
  if (dialect === "yaml") refuseUnsupported(document, written);
  const shortenedAt: number[] = [];
  let text = written;
  if (written.includes("\r")) {
    text = written.replaceAll("\r\n", (_, index: number) => {
      shortenedAt.push(index - shortenedAt.length);
      return "\n";
    });
  }
  if (dialect === "yaml" && !text.endsWith("\n")) text += "\n";
  const placeAt = (offset: number): Place => ({
    input,
    offset: Math.min(end, start + offset + countBelow(shortenedAt, offset)),
  });
  try {
    const root = dialect === "json" ? new FlowParser(text, "json").node(0, 0) : (quickParse(text) ?? fullParse(text));
    if (root.type === "scalar") refuseCommentedJson(text);
    return { text, root, value: evaluate(root), placeAt };
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error;
    const place = placeAt(error.offset);
    if (error.code === "limit") throw new Failure("limit", { message: error.message, hint: "simplify it", place });
    const general = text.includes("{{") ? "fix it, or render it first if it is a template" : "fix it and run again";
    const { cause, hint } = slipAt(text, error.offset) ?? { cause: error.message, hint: general };
    throw new Failure("bad-syntax", { message: `not valid YAML: ${cause}`, hint, place });
  }
}

export function valuesOf(input: Input): Value[] {
  return split(input).map((document) => parse(document).value);
}

/** For text whose faults another step reports. */
export function valuesIfValid(text: string): Value[] | undefined {
  return unlessFailure(() => valuesOf({ name: "", text }));
}

function refuseUnsupported({ input, start }: Document, written: string): void {
  const odd = UNSUPPORTED_CHARACTER.exec(written);
  if (odd) {
    const code = odd[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    throw new Failure("bad-syntax", {
      message: `a raw ${LINE_BREAKS[odd[0]] ?? "control character"}, U+${code}, is not supported`,
      hint: `end lines with LF or CRLF, and write this character as \\u${code} in double quotes`,
      place: { input, offset: start + odd.index },
    });
  }
  if (written.startsWith("---")) {
    throw new Failure("bad-syntax", {
      message: "only a comment may follow --- on its line",
      hint: "move the rest to the next line, as kubectl refuses it too",
      place: { input, offset: start },
    });
  }
}
