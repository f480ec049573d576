import { groupBy } from "../collections.js";
import { Failure } from "../diagnostic.js";
import { parse } from "../documents/parse.js";
import type { Document } from "../documents/split.js";
import type { Input } from "../input.js";
import type { Workload } from "../objects/workload.js";
import { type FieldChange, withChanges } from "../field-change.js";
import { readsAs } from "./prove.js";
import { editsToMatch } from "./match.js";
import type { Edit } from "./splice.js";

function lineEndNear({ input: { text }, start, end }: Document, at: number): string {
  const next = text.indexOf("\n", at);
  const lineFeed = next !== -1 && next < end ? next : text.lastIndexOf("\n", Math.max(at, start));
  return text[lineFeed - 1] === "\r" ? "\r\n" : "\n";
}

/**
 * Proven edits, with offsets in the document's input. To change a list, give the whole new list as the value: the
 * items that it shares with the old one keep their text.
 */
export function editDocument(document: Document, changes: readonly FieldChange[]): Edit[] {
  const parsed = parse(document);
  const want = withChanges(parsed.value, changes) ?? null;
  // A `|` block would swallow a comment that is indented below it. Quoted text is the second choice.
  for (const literals of [true, false]) {
    const edits = editsToMatch(document, parsed, want, literals).map((edit) => {
      const [start, end] = [parsed.placeAt(edit.start).offset, parsed.placeAt(edit.end).offset];
      return { start, end, text: edit.text.replaceAll("\n", () => lineEndNear(document, start)) };
    });
    if (readsAs(document, edits, want)) return edits;
  }
  throw new Failure("cannot-edit", {
    message: "this document cannot be stamped without changing something else in it",
    hint: "write the pod template's metadata and annotations as plain maps, with no anchors, tags or explicit keys",
    place: parsed.placeAt(parsed.root.start),
  });
}

export interface WorkloadChanges {
  readonly workload: Workload;
  readonly changes: readonly FieldChange[];
}

export function editWorkloads(all: readonly WorkloadChanges[]): Map<Input, Edit[]> {
  const located = all.flatMap(({ workload: { origin }, changes }) =>
    origin
      ? changes.map(({ path, value }) => ({ document: origin.document, path: [...origin.path, ...path], value }))
      : [],
  );
  const byInput = groupBy(
    groupBy(located, ({ document }) => document),
    ([document]) => document.input,
  );
  return new Map([...byInput].map(([input, documents]) => [input, documents.flatMap((each) => editDocument(...each))]));
}
