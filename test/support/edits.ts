// Seeded objects, and a way to edit their text.
import fc from "fast-check";
import { split } from "../../src/core/documents/split.js";
import { editDocument } from "../../src/core/edits/edit.js";
import { splice } from "../../src/core/edits/splice.js";
import { key, value } from "./arbitrary.js";

export const edited = (text, path, value) =>
  splice(text, editDocument(split({ name: "in.yaml", text })[0], [{ path, value }]));

const fieldsOf = (inner, minKeys = 0) => fc.dictionary(key, inner, { minKeys, maxKeys: 3, noNullPrototype: true });
const scalar = fc.oneof(value, fc.constantFrom("a", "b", "one\ntwo\n", "k:\n  - v\n\n# c", 0, 1.5, -7, true, null));

export const { anyValue } = fc.letrec((tie) => ({
  anyValue: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie("anyValue"), { maxLength: 4 }), fieldsOf(tie("anyValue"))),
}));
export const anyObject = fieldsOf(anyValue, 1);

/** Every value below this one, with its path. */
export function valuesIn(value, path = []) {
  if (value === null || typeof value !== "object") return [];
  const members = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return members.flatMap(([step, inner]) => [
    { path: [...path, step], value: inner },
    ...valuesIn(inner, [...path, step]),
  ]);
}
