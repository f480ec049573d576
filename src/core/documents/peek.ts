// Tells what a document is from its unindented lines, without parsing it.
import { child, type Fields, isFields } from "../value.js";
import { evaluate } from "./evaluate.js";
import { UNSUPPORTED_CHARACTER } from "./parse.js";
import { quickParse } from "./quick-parse.js";
import { plainValue } from "./scalars.js";
import { type Document, textOf } from "./split.js";
import { SyntaxFault } from "./tree.js";

export interface Peek {
  /** Where in the input the first key stands. */
  readonly offset: number;
  readonly apiVersion: string;
  readonly kind: string;
  readonly has: (key: string) => boolean;
  /** Parses that section alone. Nothing is returned when unsure. */
  readonly metadata: () => Fields | undefined;
}

const FIRST_CONTENT = /^[ \t]*[^ \t\r\n#]/m;
// For kubectl a line also starts after a lone CR, LS or PS.
const UNINDENTED = /[\n\r\u2028\u2029][^ \r\n#]/g;
const KEY_OR_ITEM = /[A-Za-z][\w./-]*:(?=[ \r\n]|$)|-(?=[ \r\n])/y;
const ONE_WORD = /^\w+: +(["']?)([A-Za-z][\w./-]*)\1(?: +#.*| *)\r?(?:\n *(?:#.*)?\r?)*$/;
const MOST_KEYS = 64;
const LONGEST_WORD_SECTION = 10_000;

/** The top-level keys, and where each one's section starts. */
interface Outline {
  readonly keys: readonly string[];
  readonly starts: readonly number[];
}

/**
 * Quoted text may go on unindented and so look like a key. That cannot mislead: the true key is unindented too, and a
 * key that appears twice, or a line that is no simple key, makes this unsure. Then nothing is returned.
 */
export function peek(document: Document): Peek | undefined {
  if (document.dialect === "json") return undefined;
  const text = textOf(document);
  const first = FIRST_CONTENT.exec(text);
  if (first?.[0].length !== 1 || text.includes("\x85")) return undefined;
  const outline = outlineOf(text, first.index);
  if (!outline) return undefined;
  const apiVersion = wordOf(sectionOf(text, outline, "apiVersion"));
  const kind = wordOf(sectionOf(text, outline, "kind"));
  if (!apiVersion || !kind) return undefined;
  return {
    offset: document.start + first.index,
    apiVersion,
    kind,
    has: (key) => outline.keys.includes(key),
    metadata: () => metadataOf(sectionOf(text, outline, "metadata")),
  };
}

function sectionOf(text: string, { keys, starts }: Outline, key: string): string | undefined {
  const index = keys.indexOf(key);
  return index === -1 ? undefined : text.slice(starts[index], starts[index + 1]);
}

function wordOf(section = ""): string | undefined {
  const word = section.length < LONGEST_WORD_SECTION ? ONE_WORD.exec(section)?.[2] : undefined;
  // `null` and `yes` are no text.
  return word !== undefined && plainValue(word) === word ? word : undefined;
}

function outlineOf(text: string, first: number): Outline | undefined {
  const keys: string[] = [];
  const starts: number[] = [];
  for (let start = first; ; start = UNINDENTED.lastIndex - 1) {
    KEY_OR_ITEM.lastIndex = start;
    if (!KEY_OR_ITEM.test(text)) return undefined;
    if (text[start] !== "-") {
      const key = text.slice(start, KEY_OR_ITEM.lastIndex - 1);
      if (keys.includes(key) || keys.length === MOST_KEYS) return undefined;
      keys.push(key);
      starts.push(start);
    }
    UNINDENTED.lastIndex = start;
    if (!UNINDENTED.test(text)) return { keys, starts };
  }
}

function metadataOf(section: string | undefined): Fields | undefined {
  if (section === undefined || UNSUPPORTED_CHARACTER.test(section)) return undefined;
  try {
    const root = quickParse(section.replaceAll("\r\n", "\n") + (section.endsWith("\n") ? "" : "\n"));
    const metadata = root && child(evaluate(root), "metadata");
    return isFields(metadata) ? metadata : undefined;
  } catch (error) {
    if (error instanceof SyntaxFault) return undefined;
    throw error;
  }
}
