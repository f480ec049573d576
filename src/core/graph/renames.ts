// Inside a Kustomize function, sources have their final names while references still have the old ones.
import { groupBy } from "../collections.js";
import { commaList, type SourceName } from "../names.js";
import type { Annotations } from "../objects/manifest.js";
import type { Source } from "../objects/source.js";
import type { Workload } from "../objects/workload.js";

const INTERNAL = "internal.config.kubernetes.io";

export function getsHashSuffix(source: Source): boolean {
  return source.annotations[`${INTERNAL}/needsHashSuffix`] === "enabled";
}

/** Kustomize lists prefixes and suffixes from the innermost level outwards, and compares the outer ends. */
function sameLevels(a: Annotations, b: Annotations, emptyFits: boolean): boolean {
  return ["prefixes", "suffixes"].every((field) => {
    const [ours = [], theirs = []] = [a, b].map((annotations) =>
      commaList(annotations[`${INTERNAL}/${field}`]).reverse(),
    );
    if (ours.length === 0 || theirs.length === 0) return emptyFits || ours.length === theirs.length;
    return ours.every((affix, index) => index >= theirs.length || affix === theirs[index]);
  });
}

/** Gives the name that Kustomize will write into a reference at the end of the build. */
export function finalNames(sources: readonly Source[]): (source: SourceName, workload: Workload) => string {
  // Kustomize does not know what a producer makes, so it leaves references to that alone.
  const renamed = sources
    .filter(({ id, producer }) => !producer || (producer.kind === id.kind && id.kind !== "SecretProviderClass"))
    .flatMap((source) =>
      [...new Set(commaList(source.annotations[`${INTERNAL}/previousNames`]))].map((former) => ({ former, source })),
    );
  const byFormerName = groupBy(renamed, ({ former, source }) => `${source.id.kind}/${former}`);
  return ({ kind, name }, workload) => {
    if (byFormerName.size === 0) return name;
    let candidates = (byFormerName.get(`${kind}/${name}`) ?? [])
      .map(({ source }) => source)
      .filter(({ id }) => (id.namespace || "default") === (workload.id.namespace || "default"));
    for (const emptyFits of [true, false]) {
      if (candidates.length < 2) break;
      candidates = candidates.filter((source) => sameLevels(source.annotations, workload.annotations, emptyFits));
    }
    return candidates[0]?.id.name ?? name;
  };
}
