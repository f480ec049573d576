// Finds a Secret's value in text that a plan would show. Charts do copy a password into a ConfigMap or a label.
import { getOrAdd } from "../collections.js";
import { unlessFailure } from "../diagnostic.js";
import { textOf } from "../documents/split.js";
import type { Source } from "../objects/source.js";
import { fieldsAt } from "../value.js";

export type HoldsSecret = (text: string) => boolean;

// Shorter values, such as `1` or `true`, say nothing and would match everywhere.
const SHORTEST_SECRET = 5;
// A JSON file in a URL is escaped twice.
const MOST_LAYERS = 3;

const LETTER_ESCAPES: Readonly<Record<string, string>> = {
  0: "\0",
  a: "\x07",
  b: "\b",
  e: "\x1b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
  N: "\x85",
  _: "\xa0",
  L: "\u2028",
  P: "\u2029",
};
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

function character(code: number): string {
  return code <= 0x10ffff ? String.fromCodePoint(code) : "";
}

function withoutPercents(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

/** Each undoes one kind of escaping. Decoding the text covers every way to write one value, as encoding would not. */
const DECODERS: readonly (readonly [RegExp, (text: string) => string])[] = [
  [/%/, withoutPercents],
  [/\+/, (text) => withoutPercents(text.replaceAll("+", " "))],
  // JSON, YAML, Java properties and the shell.
  [
    /\\/,
    (text) =>
      text.replace(
        /\\(?:u([\da-fA-F]{4})|U([\da-fA-F]{8})|x([\da-fA-F]{2})|(.))/g,
        (_, u?: string, wide?: string, x?: string, letter: string = "") => {
          const hex = u ?? wide ?? x;
          return hex === undefined ? (LETTER_ESCAPES[letter] ?? letter) : character(parseInt(hex, 16));
        },
      ),
  ],
  [
    /&/,
    (text) =>
      text.replace(
        /&(?:#x([\da-f]+)|#(\d+)|(amp|lt|gt|quot|apos));/gi,
        (entity, hex?: string, decimal?: string, name?: string) =>
          name === undefined
            ? character(hex === undefined ? Number(decimal) : parseInt(hex, 16))
            : (ENTITIES[name] ?? entity),
      ),
  ],
  // YAML, SQL and the shell write a quote within quotes like this; Flux and Compose double a dollar.
  [
    /''|""|\$\$/,
    (text) =>
      text
        .replace(/'\\''|'"'"'|''/g, "'")
        .replaceAll('""', '"')
        .replaceAll("$$", "$"),
  ],
  // As in a header for basic authentication.
  [
    /[A-Za-z\d+/]{8}/,
    (text) => (text.match(/[A-Za-z\d+/]{8,}/g) ?? []).map((run) => Buffer.from(run, "base64").toString()).join("\n"),
  ],
];

/** A Secret with one bad value still has others to hide. */
function textsOf(source: Source): string[] {
  const content = unlessFailure(source.content);
  if (content) return [...content.keys.values()].flatMap(({ bytes }) => [bytes.toString("base64"), bytes.toString()]);
  const object = unlessFailure(() => source.manifest?.().value);
  const written = (field: string): string[] =>
    Object.values(fieldsAt(object, field)).filter((value) => typeof value === "string");
  return [
    ...written("stringData"),
    ...written("data").flatMap((text) => [text, Buffer.from(text, "base64").toString()]),
  ];
}

/** The time of a search does not grow with the number of Secrets. */
export function secretFinder(sources: readonly Source[]): HoldsSecret {
  const secrets = new Set<string>();
  const lengthsByStart = new Map<string, Set<number>>();
  const seen = new Set<string>();
  for (const source of sources) {
    if (source.id.kind !== "Secret" || source.producer) continue;
    // Most Secrets are the same on both sides, and need only one parse.
    const written = source.document && textOf(source.document);
    if (written !== undefined && seen.size === seen.add(written).size) continue;
    for (const line of textsOf(source).flatMap((text) => text.split("\n"))) {
      const secret = line.trim();
      if (secret.length < SHORTEST_SECRET) continue;
      secrets.add(secret);
      getOrAdd(lengthsByStart, secret.slice(0, SHORTEST_SECRET), () => new Set()).add(secret.length);
    }
  }
  const holdsAsIs = (text: string): boolean => {
    for (let at = 0; at + SHORTEST_SECRET <= text.length; at++) {
      const lengths = lengthsByStart.get(text.slice(at, at + SHORTEST_SECRET));
      if (lengths) for (const length of lengths) if (secrets.has(text.slice(at, at + length))) return true;
    }
    return false;
  };
  const holds = (text: string, layers: number): boolean =>
    holdsAsIs(text) ||
    (layers > 0 &&
      DECODERS.some(([mayApply, decode]) => {
        const decoded = mayApply.test(text) ? decode(text) : text;
        return decoded !== text && holds(decoded, layers - 1);
      }));
  return secrets.size === 0 ? () => false : (text) => holds(text, MOST_LAYERS);
}
