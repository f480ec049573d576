// The annotations in which charts keep a hash of their own config, and which `--drop-checksums` removes.
import { type Diagnostic, warning } from "../diagnostic.js";
import type { Use } from "../graph/uses.js";
import { fullName, shortName } from "../names.js";
import type { Workload } from "../objects/workload.js";

const CONFIG = /conf|secret|env|cred/i;
const HASH = /(?:hash|sha\d*(?:sum)?|md5(?:sum)?|digest)/.source;
const CONFIG_HASH = new RegExp(
  `^(?:.*[-_.])?(?:config(?:map)?|secret|env)s?[-_.]?${HASH}$|^${HASH}[-_./](?:config|secret|env)`,
  "i",
);

/** Under another tool's domain, such as `wave.pusher.com/config-hash`, the name must be beyond doubt. */
export function isChecksum(annotation: string): boolean {
  if (/^checksums?\b/i.test(annotation)) return true;
  const [prefix = "", name] = annotation.split("/");
  if (name !== undefined && prefix.includes("."))
    return /checksum/i.test(name) && CONFIG.test(name) && !prefix.endsWith(".rollstamp");
  return /checksum/i.test(annotation) || CONFIG_HASH.test(annotation);
}

/** Why a pod template's checksums must stay, if they must: they may be all that restarts it for some source. */
export function whyChecksumsStay(uses: readonly Use[]): { readonly reason: string; readonly hint: string } | undefined {
  const gap = uses.find(({ unstamped }) => unstamped === "gap");
  if (gap) {
    const name = shortName(gap.id);
    return {
      reason: `${name} gets no stamp (${gap.reason ?? "it is optional and not in the input"})`,
      hint: `let it be stamped, or pass --ignore ${name} if its changes need no restart`,
    };
  }
  if (uses.some(({ state, unstamped }) => state === "seen" || unstamped === "chosen")) return undefined;
  return { reason: "no stamp would replace them", hint: "name the sources that they cover in a rule's extra" };
}

export function checksumsKept(
  { id, place }: Workload,
  keys: readonly string[],
  { reason, hint }: NonNullable<ReturnType<typeof whyChecksumsStay>>,
): Diagnostic {
  return warning("checksum-kept", {
    message: `${fullName(id)} keeps its checksums (${keys.join(", ")}), as ${reason}`,
    hint,
    place,
  });
}
