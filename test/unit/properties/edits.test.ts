import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isCollection, isScalar, parse, parseDocument, visit } from "yaml";
import { valuesOf } from "../../../src/core/documents/parse.js";
import { printYaml } from "../../../src/core/edits/print.js";
import { isEmpty, isFields } from "../../../src/core/value.js";
import { seeded, writer } from "../../support/arbitrary.js";
import { anyObject, anyValue, edited, valuesIn } from "../../support/edits.js";

const read = (text) => parse(text, { version: "1.1" });

/** The `yaml` package miswrites a few values, which are left out. */
function holds(text, value) {
  const document = parseDocument(text, { version: "1.1" });
  return document.errors.length === 0 && isDeepStrictEqual(document.toJS(), value);
}

/** With a comment on some of its one-line scalars. */
function commented(text, every) {
  if (every === 0 || text.includes("\r") || /^---\n\{/.test(text)) return text;
  const document = parseDocument(text, { version: "1.1" });
  let count = 0;
  visit(document, (role, node, path) => {
    const inBlock = !path.some((parent) => isCollection(parent) && parent.flow);
    if (role === "key" || !isScalar(node) || !inBlock || ++count % every !== 0) return;
    node[typeof role === "number" && count % 2 ? "commentBefore" : "comment"] = ` note ${count}`;
  });
  const result = document.toString();
  return holds(result, read(text)) ? result : text;
}

/** The text of an object, and one of the values in it that `accepts` takes. */
const placeIn = (accepts) =>
  fc
    .tuple(anyObject, writer, fc.nat(3), fc.nat())
    .map(([spec, write, every, pick]) => {
      const places = valuesIn({ spec }).filter(({ value }) => accepts(value));
      const text = write({ spec });
      return (
        places.length > 0 && holds(text, { spec }) && { text: commented(text, every), ...places[pick % places.length] }
      );
    })
    .filter(Boolean);

function withValue(text, path, value) {
  const object = read(text);
  path.slice(0, -1).reduce((inner, step) => inner[step], object)[path.at(-1)] = value;
  return object;
}

test("any value can take the place of any other", () => {
  const property = fc.property(
    placeIn(() => true),
    anyValue,
    ({ text, path }, value) => {
      expect(read(edited(text, path, value))).toEqual(withValue(text, path, value));
    },
  );
  fc.assert(property, seeded(0.05));
});

test("adding items to a list and removing them gives back the same bytes", () => {
  const items = fc.array(
    anyValue.map((value) => ({ added: value })),
    { minLength: 1, maxLength: 2 },
  );
  const property = fc.property(placeIn(Array.isArray), items, fc.nat(), ({ text, path, value }, added, at) => {
    const longer = value.toSpliced(at % (value.length + 1), 0, ...added);
    const after = edited(text, path, longer);
    expect(read(after)).toEqual(withValue(text, path, longer));
    expect(after.match(/# note \d+/g)).toEqual(text.match(/# note \d+/g));
    // An empty list has no style to go back to.
    if (value.length > 0) expect(edited(after, path, value)).toBe(text);
  });
  fc.assert(property, seeded(0.05));
});

test("adding a field and removing it gives back the same bytes", () => {
  const place = placeIn((value) => isFields(value) && !isEmpty(value));
  const property = fc.property(place, anyValue, ({ text, path }, value) => {
    const after = edited(text, [...path, "added"], value);
    expect(read(after)).toEqual(withValue(text, [...path, "added"], value));
    expect(edited(after, [...path, "added"], undefined)).toBe(text);
  });
  fc.assert(property, seeded(0.05));
});

test("printed YAML reads back as the value", () => {
  const property = fc.property(anyValue, (value) => {
    const text = printYaml(value);
    expect([read(text), ...valuesOf({ name: "", text })]).toEqual([value, value]);
  });
  fc.assert(property, seeded(0.05));
});
