// Common slips in pasted YAML. They are hard to see, and the parser's own complaint points elsewhere.
import { SyntaxFault } from "./tree.js";

export interface Slip {
  readonly cause: string;
  readonly hint: string;
}

export const NO_BREAK_SPACE: Slip = {
  cause: "a no-break space (U+00A0) stands where a space should",
  hint: "replace it with an ordinary space",
};

const SLIPS: readonly (readonly [RegExp, Slip])[] = [
  [/^ *```/m, { cause: "a Markdown fence (```) was pasted with it", hint: "remove the fence lines" }],
  [/^ *\/\//m, { cause: "neither YAML nor JSON has // comments", hint: "remove the comment" }],
  [/(?:^ *|:|- *)\u00a0/m, NO_BREAK_SPACE],
];

/** The slip on the line of a fault, or on the line above. */
export function slipAt(text: string, offset: number): Slip | undefined {
  const lineStart = text.lastIndexOf("\n", offset - 1) + 1;
  const lines = text.slice(text.lastIndexOf("\n", lineStart - 2) + 1, text.indexOf("\n", offset) + 1);
  return SLIPS.find(([sign]) => sign.test(lines))?.[1];
}

/** Below a `//` comment, JSON can parse as one long string, which would pass for a document with no object. */
export function refuseCommentedJson(text: string): void {
  const comment = /^ *\/\/.*\n\s*\{/m.exec(text);
  if (comment) throw new SyntaxFault("a // comment stands above JSON", comment.index);
}
