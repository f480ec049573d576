// Each fast path against the slow one that it stands in for.
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { fullParse } from "../../../src/core/documents/full-parse.js";
import { parse, UNSUPPORTED_CHARACTER, valuesOf } from "../../../src/core/documents/parse.js";
import { peek } from "../../../src/core/documents/peek.js";
import { quickParse } from "../../../src/core/documents/quick-parse.js";
import { quotedText } from "../../../src/core/documents/scalar-text.js";
import { split, textOf } from "../../../src/core/documents/split.js";
import { data, mangled, seeded, writer } from "../../support/arbitrary.js";
import { configMap, failureOf } from "../../support/manifests.js";

const written = fc
  .array(fc.tuple(writer, data), { minLength: 1, maxLength: 3 })
  .map((documents) => documents.map(([write, each]) => write(configMap("cm", each))).join(""));
const text = fc.oneof({ arbitrary: mangled, weight: 5 }, { arbitrary: written, weight: 1 });

function documentsOf(content) {
  let documents = [];
  failureOf(() => (documents = split({ name: "", text: content })));
  return documents.filter(({ dialect }) => dialect === "yaml");
}

function treeOrFault(parser, content) {
  try {
    return parser(content);
  } catch (error) {
    if (error.code === undefined) throw error;
    return "refused";
  }
}

test("the quick parser builds the full parser's tree, or gives up", () => {
  const property = fc.property(text, (content) => {
    for (const document of documentsOf(content)) {
      const normal = textOf(document)
        .replaceAll("\r\n", "\n")
        .replace(/(?<!\n)$/, "\n");
      if (UNSUPPORTED_CHARACTER.test(textOf(document)) || normal.startsWith("---")) continue;
      const quick = treeOrFault(quickParse, normal);
      if (quick) expect(quick).toEqual(treeOrFault(fullParse, normal));
    }
  });
  fc.assert(property, seeded(0.5));
});

test("a peek tells what a parse tells, or gives up", () => {
  const property = fc.property(text, (content) => {
    for (const document of documentsOf(content)) {
      const seen = peek(document);
      if (!seen || failureOf(() => parse(document))) continue;
      const { apiVersion, kind, metadata } = parse(document).value;
      expect([seen.apiVersion, seen.kind, seen.metadata() ?? metadata]).toEqual([apiVersion, kind, metadata]);
    }
  });
  fc.assert(property, seeded(0.5));
});

test("the cheap split finds the documents that a full parse finds", () => {
  const filler = fc.constantFrom("", "---\n", "--- # note\n", "---\n# note\n", "...\n");
  const property = fc.property(fc.array(fc.tuple(written, filler), { maxLength: 3 }), (parts) => {
    const content = parts.flat().join("");
    const expected = parseAllDocuments(content, { schema: "failsafe" }).flatMap((document) => document.toJS() || []);
    expect(valuesOf({ name: "", text: content })).toEqual(expected);
  });
  fc.assert(property, seeded(0.1));
});

test("long quoted text reads as short quoted text does", () => {
  const piece = fc.constantFrom(
    "a",
    " ",
    "\t",
    "\n",
    "\n  ",
    "\\\n",
    "\\ ",
    "\\\\",
    '\\"',
    "\\n",
    "\\u00e9",
    "\\x41",
    "é",
  );
  const read = (inner) => quotedText(`"${inner}"`, 0, inner.length + 2);
  const padding = "x".repeat(300);
  const property = fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
    expect(read(padding + pieces.join(""))).toBe(padding + read(pieces.join("")));
  });
  fc.assert(property, seeded(0.5));
});
