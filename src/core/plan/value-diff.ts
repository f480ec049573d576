import { isUtf8 } from "node:buffer";
import { diffArrays } from "diff";
import type { Source, Stored } from "../objects/source.js";
import { unlessFailure } from "../diagnostic.js";

const MOST_LINES = 12;
const LONGEST_LINE = 160;
// Beyond this the exact diff takes quadratic time, and nobody would read it.
const MOST_EDITS = 500;
// Shorter values, such as `1` or `true`, say nothing and would match everywhere.
const SHORTEST_SECRET = 5;

/** Each line of each Secret's values, plain and in base64. Charts do copy a password into a ConfigMap. */
export function secretTexts(sources: readonly Source[]): string[] {
  const values = sources
    .filter(({ id, producer }) => id.kind === "Secret" && !producer)
    .flatMap((source) => [...(unlessFailure(source.content)?.keys.values() ?? [])]);
  const texts = values.flatMap(({ bytes }) => [bytes.toString("base64"), ...bytes.toString().split("\n")]);
  return [...new Set(texts.map((text) => text.trim()))].filter((text) => text.length >= SHORTEST_SECRET);
}

function linesOf(value: Stored | undefined): string[] {
  return value ? value.bytes.toString().replace(/\n$/, "").split("\n") : [];
}

/** The changed lines of a ConfigMap's value, each starting with `-` or `+`, cut short. */
export function valueDiff(before: Stored | undefined, after: Stored | undefined, secrets: readonly string[]): string[] {
  if ([before, after].some((value) => value && (value.binary || !isUtf8(value.bytes)))) return ["(binary data)"];
  const parts = diffArrays(linesOf(before), linesOf(after), { maxEditLength: MOST_EDITS });
  if (!parts) return [`(more than ${MOST_EDITS} lines changed)`];
  const lines = parts.flatMap(({ added, removed, value }) =>
    added || removed ? value.map((line) => `${added ? "+" : "-"}${line}`) : [],
  );
  if (lines.length === 0) return ["(only the final line end changed)"];
  const shown = lines.slice(0, MOST_LINES).map((line) => {
    if (secrets.some((secret) => line.includes(secret))) return `${line.charAt(0)}(a line that holds a Secret's value)`;
    return line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
  });
  return lines.length > MOST_LINES ? [...shown, `(${lines.length - MOST_LINES} more lines)`] : shown;
}
