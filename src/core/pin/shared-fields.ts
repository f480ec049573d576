// Several pod templates may read one field, as Flink's managers read the common template. It can name only one copy.
import type { GraphNode } from "../graph/graph.js";
import type { Use } from "../graph/uses.js";
import type { Reference } from "../objects/references.js";
import { equal } from "../value.js";

export function isSameField({ namePath: a }: Reference, { namePath: b }: Reference): boolean {
  return a !== undefined && equal(a, b);
}

function sharesField(a: Use, b: Use): boolean {
  return a.references.some((one) => b.references.some((other) => isSameField(one, other)));
}

/** One use with the references of all that share a field with `use`, also through a third. Each of them gets the same. */
export function jointUse(use: Use, { workload, uses }: GraphNode): Use {
  if (workload.pods.length < 2) return use;
  const reached = new Set([use]);
  for (const each of reached) for (const other of uses) if (sharesField(each, other)) reached.add(other);
  const sharing = uses.filter((each) => reached.has(each));
  const lead = sharing.find(({ state }) => state === "seen") ?? use;
  return { ...lead, references: sharing.flatMap(({ references }) => references) };
}
