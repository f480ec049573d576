import type { Reloader } from "../compat/reloader.js";
import { type Diagnostic, warning } from "../diagnostic.js";
import { shortName, SOURCE_KINDS } from "../names.js";
import { type Reference, wholeSource } from "../objects/references.js";
import type { Workload } from "../objects/workload.js";
import type { SourceIndex } from "./resolve.js";

const PLAIN_NAME = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/;

/** The sources that the patterns in a workload's Reloader annotations name. */
export function reloaderReferences(
  reloader: Reloader,
  { id, place }: Workload,
  { index, warn }: { readonly index: SourceIndex; readonly warn: (diagnostic: Diagnostic) => void },
): Reference[] {
  const references: Reference[] = [];
  for (const kind of SOURCE_KINDS) {
    const { patterns, listKey } = reloader[kind];
    for (const pattern of patterns) {
      const names = index.namesMatching(kind, pattern);
      if (!names) {
        const message = `${listKey} on ${shortName(id)} has an entry that is no regular expression, and is skipped`;
        warn(warning("bad-annotation", { message, hint: "fix it; every comma starts a new entry", place }));
      }
      const present = (names ?? []).filter((name) => {
        const { sources, tie } = index.find({ kind, namespace: id.namespace, name }, place);
        return sources.length > 0 || tie;
      });
      // An entry that reads as a name stands for that source even when the input lacks it.
      for (const name of present.length === 0 && PLAIN_NAME.test(pattern) ? [pattern] : present)
        references.push(wholeSource({ kind, name }, { via: "annotation", holder: listKey, place, optional: false }));
    }
  }
  return references;
}
