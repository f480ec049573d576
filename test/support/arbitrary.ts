// Seeded inputs for the property tests. `npm run fuzz` repeats them with new seeds.
import { appendFileSync, readdirSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { parseDocument, stringify } from "yaml";
import { read, ROOT } from "./run.js";

const RUNS = Number(process.env.FUZZ_RUNS ?? 4000);

/** `npm run fuzz` adds up the runs that were really made. */
function logRuns(details) {
  if (details.failed) throw new Error(fc.defaultReportMessage(details), { cause: details.errorInstance });
  appendFileSync(process.env.FUZZ_LOG, `${details.numRuns}\n`);
}

/** `share` thins out the runs of a slow property. */
export const seeded = (share = 1) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: Math.ceil(RUNS * share),
  ...(process.env.FUZZ_LOG && { reporter: logRuns }),
});

const WORDS = [
  "a",
  "b c",
  "yes",
  "null",
  "1e3",
  "010",
  "é",
  "😀",
  "\n",
  "\n\n",
  " ",
  "  ",
  "\t",
  ": ",
  " #",
  "- ",
  "'",
  '"',
  "\\",
  "---",
  "{",
  "]",
  ",",
  "*x",
  "&y",
  "|",
  "kind: Secret",
];
export const value = fc.array(fc.constantFrom(...WORDS), { maxLength: 6 }).map((words) => words.join(""));
export const key = fc.constantFrom("a", "B", "app.yaml", "y", "010", "1.10", "_", "a-b", "null", "Z9");
export const data = fc.dictionary(key, value, { minKeys: 1, maxKeys: 5, noNullPrototype: true });

const yamlOptions = fc.record({
  indent: fc.integer({ min: 2, max: 5 }),
  indentSeq: fc.boolean(),
  collectionStyle: fc.constantFrom("block", "block", "flow"),
  defaultStringType: fc.constantFrom("PLAIN", "QUOTE_DOUBLE", "QUOTE_SINGLE", "BLOCK_LITERAL"),
  defaultKeyType: fc.constantFrom("PLAIN", "QUOTE_DOUBLE", "QUOTE_SINGLE"),
  lineWidth: fc.constantFrom(0, 30, 80),
  sortMapEntries: fc.boolean(),
});

/** The package miswrites some blocks that start with a blank, so what it cannot read back itself is quoted. */
function asYaml(object, options) {
  const text = stringify(object, { version: "1.1", ...options });
  const [document, expected] = [parseDocument(text, { version: "1.1" }), JSON.parse(JSON.stringify(object))];
  if (document.errors.length === 0 && isDeepStrictEqual(document.toJS(), expected)) return text;
  return stringify(object, {
    ...options,
    defaultStringType: "QUOTE_DOUBLE",
    defaultKeyType: "QUOTE_DOUBLE",
    lineWidth: 0,
  });
}

/** A function that writes one object as a document, in some style. */
export const writer = fc
  .record({ yaml: yamlOptions, json: fc.constantFrom(undefined, undefined, undefined, 0, 2), crlf: fc.boolean() })
  .map(({ yaml, json, crlf }) => (object) => {
    const text = json === undefined ? asYaml(object, yaml) : `${JSON.stringify(object, undefined, json)}\n`;
    return `---\n${text}`.replaceAll("\n", crlf ? "\r\n" : "\n");
  });

const SAMPLES = [
  ...["shapes", "stamped"].flatMap((folder) =>
    readdirSync(`${ROOT}/fixtures/${folder}`)
      .filter((name) => name !== "expected.json")
      .map((name) => read(ROOT, "fixtures", folder, name)),
  ),
  ...JSON.parse(read(ROOT, "fixtures/values.json")).map(({ manifest }) => manifest),
];

const FRAGMENTS = [
  ...[
    " ",
    "  ",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    "#",
    " # note",
    ":",
    ": ",
    "-",
    "- ",
    "? ",
    ",",
    "{",
    "}",
    "[",
    "]",
    "{}",
    '"',
    "'",
    "\\",
  ],
  ...[
    "|",
    "|+",
    ">-",
    "|2",
    "~",
    "null",
    "&a ",
    "*a",
    "<<: *a",
    "&a",
    "- &a ",
    "!!omap ",
    "!!set ",
    ", k: ",
    ", k:",
    ", -",
    "!!str ",
    "!!map ",
    "! ",
    "---\n",
    "...\n",
    "%",
    "\ufeff",
    "é",
  ],
  ...["annotations:", "metadata:", "kind: Secret\n", "configmap.rollstamp/gone: x", "configmap.rollstamp/settings: x"],
];

const MUTATIONS = {
  insert: (text, at, fragment) => text.slice(0, at) + fragment + text.slice(at),
  cut: (text, at, fragment) => text.slice(0, at) + text.slice(at + fragment.length),
  endLine: (text, at, fragment) => text.slice(0, at) + text.slice(at).replace(/$/m, () => ` ${fragment}`),
  setValue: (text, at, fragment) => text.slice(0, at) + text.slice(at).replace(/:.*$/m, () => `: ${fragment}`),
  leadValue: (text, at, fragment) => text.slice(0, at) + text.slice(at).replace(/: ?/, () => `: ${fragment}`),
  addLine: (text, at, fragment) =>
    text.slice(0, at) + text.slice(at).replace(/\n */, (indent) => indent + fragment + indent),
  dropLine: (text, at) => text.slice(0, at) + text.slice(at).replace(/\n.*/, ""),
  doubleLine: (text, at) => text.slice(0, at) + text.slice(at).replace(/\n.*/, "$&$&"),
  truncate: (text, at) => text.slice(0, Math.max(at, text.length - 40)),
};

const mutation = fc.tuple(
  fc.constantFrom(...Object.values(MUTATIONS)),
  fc.noBias(fc.nat(9999)),
  fc.constantFrom(...FRAGMENTS),
  fc.boolean(),
);

/** A fixture with a few things done to it, half of them near the pod template's metadata. */
export const mangled = fc
  .tuple(fc.constantFrom(...SAMPLES), fc.array(mutation, { minLength: 1, maxLength: 3 }))
  .map(([sample, mutations]) =>
    mutations.reduce((text, [mutate, position, fragment, nearStamps]) => {
      const template = nearStamps ? text.lastIndexOf("template") : -1;
      return mutate(text, template === -1 ? position % (text.length + 1) : template + (position % 200), fragment);
    }, sample),
  );
