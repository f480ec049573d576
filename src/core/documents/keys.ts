// The same few hundred keys make up nearly every manifest. Reusing their strings saves cutting each one out of the
// text, resolving it, and having the engine look it up again as a property name.
import { plainKey } from "./scalars.js";

const SLOTS = 2048;
const recent = new Array<string>(SLOTS).fill("");

/** The key that the plain text from `start` to `end` stands for. */
export function plainKeyAt(text: string, start: number, end: number): string {
  const length = end - start;
  const middle = text.charCodeAt(start + (length >> 1));
  const slot = (((length * 31 + text.charCodeAt(start)) * 31 + middle) * 31 + text.charCodeAt(end - 1)) & (SLOTS - 1);
  const known = recent[slot] ?? "";
  if (known.length === length && length > 0 && text.startsWith(known, start)) return known;
  const written = text.slice(start, end);
  const key = plainKey(written, start);
  if (key === written) recent[slot] = key;
  return key;
}
