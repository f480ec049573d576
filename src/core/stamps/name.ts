import { hash } from "node:crypto";
import type { SourceKind, SourceName } from "../names.js";
import { PRODUCERS } from "../kinds/producers.js";

const LONGEST_NAME = 63;
const DOMAIN = ".rollstamp/";
const PRODUCER_PREFIXES = [...new Set(PRODUCERS.map(({ prefix }) => prefix))];
const PREFIXES = new Set(["configmap", "secret", ...PRODUCER_PREFIXES]);

/** A stored format, like the stamp's value. */
export function stampKey(prefix: string, { namespace, name }: Omit<SourceName, "kind">): string {
  const whole = namespace === undefined ? name : `${namespace}_${name}`;
  const fitted = whole.length > LONGEST_NAME ? `${whole.slice(0, 54)}-${hash("sha256", whole).slice(0, 8)}` : whole;
  return prefix + DOMAIN + fitted;
}

/** Nothing is returned for an annotation that is not a stamp. */
export function parseStampKey(key: string): { readonly prefix: string; readonly name: string } | undefined {
  const at = key.indexOf(DOMAIN);
  const prefix = key.slice(0, at);
  return at > 0 && PREFIXES.has(prefix) ? { prefix, name: key.slice(at + DOMAIN.length) } : undefined;
}

function prefixesFor(kind: SourceKind): string[] {
  return kind === "SecretProviderClass" ? [kind.toLowerCase()] : [kind.toLowerCase(), ...PRODUCER_PREFIXES];
}

/** Every key that a source of this name could have been stamped under. */
export function possibleKeys(source: SourceName): string[] {
  return prefixesFor(source.kind).map((prefix) => stampKey(prefix, source));
}
