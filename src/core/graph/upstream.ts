// A pod that reads a Bundle, or a mirror of a producer's Secret, also depends on the sources behind it.
import type { Upstream } from "../kinds/products/product.js";
import { idKey, matchesAny, type SourceName } from "../names.js";
import type { Reference } from "../objects/references.js";
import type { Source } from "../objects/source.js";
import type { Settings } from "../settings.js";
import type { Copies } from "./copies.js";

interface Joined {
  readonly state: string;
  readonly source: Source | undefined;
  readonly references: readonly Reference[];
}

function referenceTo(source: SourceName, { keys }: Upstream, direct: Reference): Reference {
  const behind = { ...direct, source, namePath: undefined, through: direct.through ?? direct.source };
  if (keys === "same") return behind;
  const unlessNone = (seen: Reference["visible"]): Reference["visible"] => (seen?.length === 0 ? seen : keys);
  return {
    ...behind,
    optional: false,
    named: [],
    visible: unlessNone(direct.visible),
    frozen: unlessNone(direct.frozen),
  };
}

/** Joins the references to their sources, and adds references to what is upstream of those until none is left. */
export function withUpstream<Use extends Joined>(
  direct: readonly Reference[],
  join: (references: readonly Reference[]) => Use[],
  copies: Copies,
  { external }: Settings,
): Use[] {
  const followed: string[] = [];
  const follow = ({ state, source, references }: Use): Reference[] => {
    if (!source?.upstream || state === "ignored") return [];
    const key = `${source.prefix} ${idKey(source.id)}`;
    if (followed.includes(key) || (source.mirrorOf && matchesAny(external, source.id))) return [];
    followed.push(key);
    return source.upstream.flatMap((upstream) =>
      copies.namesOf(upstream, source).flatMap((name) => references.map((each) => referenceTo(name, upstream, each))),
    );
  };
  for (let references = direct; ;) {
    const uses = join(references);
    const more = uses.flatMap(follow);
    if (more.length === 0) return uses;
    references = [...references, ...more];
  }
}

/** Whether a stamp that no reference explains may be that of a source behind a Bundle or a mirror. */
export function isUpstreamStamp(key: string, stamps: readonly string[]): boolean {
  if (stamps.some((stamp) => stamp.startsWith("bundle."))) return true;
  return key.includes("_") && !/^(configmap|secret)\./.test(key);
}
