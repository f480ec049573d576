import fc from "fast-check";
import { parseAllDocuments, stringify } from "yaml";
import { expect, test } from "vitest";
import { check, stamp } from "../../../src/index.js";
import { mangled, seeded, value, writer } from "../../support/arbitrary.js";
import { containersSee } from "../../support/container-view.js";
import { base64, failureOf, object, workload } from "../../support/manifests.js";
import { isCopy } from "../../support/pin.js";

const KEYS = ["a", "b", "y", "010", "tls.crt", "tls.key"];
const plain = { noNullPrototype: true };
const key = fc.constantFrom(...KEYS);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const few = (arbitrary, maxLength = 2) => fc.array(arbitrary, { maxLength });
const bytes = fc.uint8Array({ maxLength: 4 }).map(base64);
// Most keys exist, so that most pods can start.
const entries = fc.tuple(...KEYS.map(() => fc.option(fc.tuple(fc.boolean(), value, bytes), { freq: 12 })));

function source(kind, name) {
  const [textField, bytesField] = kind === "Secret" ? ["stringData", "data"] : ["data", "binaryData"];
  return fc.tuple(entries, fc.boolean()).map(([chosen, isTls]) => {
    const fields = { [textField]: { x: "x" }, [bytesField]: {} };
    chosen.forEach((entry, index) => {
      const isBytes = entry?.[0] && (kind === "Secret" || index < 2);
      if (entry) fields[isBytes ? bytesField : textField][KEYS[index]] = entry[isBytes ? 2 : 1];
    });
    const type = kind === "Secret" && isTls && chosen[4] && chosen[5] ? "kubernetes.io/tls" : undefined;
    return object("v1", kind, name, { type, ...fields });
  });
}

const sources = fc.tuple(source("ConfigMap", "one"), source("ConfigMap", "two"), source("Secret", "one"));

/** A reference under one of two fields. Only a ConfigMap is called `two`, and nothing is called `absent`. */
function reference(configMapField, secretField, more = {}, secretName = "name") {
  const targets = [
    { [configMapField]: { name: "one" } },
    { [configMapField]: { name: "two" } },
    { [secretField]: { [secretName]: "one" } },
    { [secretField]: { [secretName]: "absent", optional: true } },
  ];
  return fc
    .tuple(fc.constantFrom(...targets), fc.record({ optional: maybe(fc.boolean()), ...more }, plain))
    .map(([target, rest]) => Object.fromEntries(Object.entries(target).map(([at, to]) => [at, { ...rest, ...to }])));
}

const path = fc.constantFrom("a", "f", "d/f", "d/g");
const items = maybe(fc.uniqueArray(fc.record({ key, path }, plain), { maxLength: 3, selector: (item) => item.path }));
const volume = fc.oneof(
  reference("configMap", "secret", { items }, "secretName"),
  few(reference("configMap", "secret", { items })).map((all) => ({ projected: { sources: all } })),
);
const container = fc.record({
  envFrom: few(reference("configMapRef", "secretRef"), 1),
  env: few(reference("configMapKeyRef", "secretKeyRef", { key })),
  mounts: few(fc.tuple(fc.constantFrom("v0", "v1"), maybe(fc.constantFrom("a", "b", "f", "d", "d/g")))),
});
const pod = fc.tuple(container, container, volume, volume).map(([main, init, ...volumes]) => {
  const written = (name, { envFrom, env, mounts }) => ({
    name,
    envFrom,
    env: env.map((valueFrom, index) => ({ name: `V${index}`, valueFrom })),
    volumeMounts: mounts.map(([name, subPath], index) => ({ name, mountPath: `/m${index}`, subPath })),
  });
  return {
    containers: [written("main", main)],
    initContainers: [written("init", init)],
    volumes: volumes.map((each, index) => ({ name: `v${index}`, ...each })),
  };
});

const controls = fc.oneof(
  { weight: 3, arbitrary: fc.constant([]) },
  fc.constantFrom(
    [{ match: "configmap/one", ignoreKeys: ["a"] }],
    [{ match: "deployment/*", reloadsFiles: true }],
    [{ match: "deployment/w0", extra: ["secret/one"], ignore: ["configmap/two"] }],
  ),
);

/** The YAML library miswrites an empty list in some styles. */
const withoutEmptyLists = (_, part) => (part?.length === 0 && Array.isArray(part) ? undefined : part);

const objects = fc
  .tuple(sources, fc.array(pod, { minLength: 1, maxLength: 2 }))
  .map(([all, pods]) =>
    JSON.parse(JSON.stringify([...all, ...pods.map((pod, at) => workload(`w${at}`, { pod }))], withoutEmptyLists)),
  );

/** Equal parts become one object, which the YAML library then writes with an anchor and aliases. */
function withAliases(list) {
  const seen = new Map();
  const share = (_, part) => seen.get(JSON.stringify(part)) ?? (seen.set(JSON.stringify(part), part), part);
  return stringify(JSON.parse(JSON.stringify(list), share), { version: "1.1", defaultStringType: "QUOTE_DOUBLE" });
}

const asList = (all) => ({ apiVersion: "v1", kind: "List", items: all });
const layout = fc.oneof(
  writer.map((write) => (all) => all.map(write).join("")),
  writer.map((write) => (all) => write(asList(all)).replace(/^---\r?\n/, "")),
  fc.constant((all) => withAliases(asList(all.toReversed()))),
);

function read(text) {
  const documents = parseAllDocuments(text, { version: "1.1", merge: true, uniqueKeys: false });
  expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
  return documents.map((each) => each.toJS({ maxAliasCount: -1 })).flatMap((each) => each.items ?? each);
}

const templatesIn = (all) => all.filter(({ kind }) => kind === "Deployment").map(({ spec }) => spec.template);
const seenIn = (all, stored = all) => templatesIn(all).map(({ spec }) => containersSee(spec, stored, "hex"));

test("each container sees the same variables and files with --pin as without, and nothing else changes", () => {
  let withCopies = 0;
  const property = fc.property(objects, layout, controls, (given, write, rules) => {
    const input = write(given);
    const { text } = stamp(input, { pin: true, rules });
    const [before, after] = [read(stamp(input, { rules }).text), read(text)];
    expect(seenIn(after)).toEqual(seenIn(before));

    const copies = after.filter(isCopy);
    const rest = JSON.stringify(after.filter((each) => !isCopy(each)));
    expect(JSON.parse(rest.replace(/"(one|two)-[\da-f]{10}"/g, '"$1"'))).toEqual(before);
    expect(new Set(copies.map(({ metadata }) => metadata.name)).size).toBe(copies.length);
    for (const { metadata } of copies) expect(rest).toContain(`"${metadata.name}"`);

    expect(stamp(text, { pin: true, rules }).text).toBe(text);
    expect(check(text, { rules }).stale).toEqual([]);
    withCopies += Number(copies.length > 0);
  });
  const runs = seeded(0.01);
  fc.assert(property, runs);
  expect(withCopies).toBeGreaterThan(runs.numRuns / 2);
});

test("after any later deploy, an old template sees the old content and a new one the new", () => {
  const property = fc.property(objects, sources, fc.nat(2), (given, edits, edited) => {
    const later = given.with(edited, JSON.parse(JSON.stringify(edits[edited])));
    const [old, now] = [given, later].map((all) => read(stamp(JSON.stringify(asList(all)), { pin: true }).text));
    const [seenBefore, seenAfter] = [seenIn(old), seenIn(old, [...old, ...now])];
    templatesIn(old).forEach((template, index) => {
      // A source is not pinned if it lacks a required key, or if subPaths hide all its items. Only then is it named.
      const namesOriginal = /"(one|two)"/.test(JSON.stringify(template.spec));
      if (namesOriginal && [seenBefore[index], seenAfter[index]].includes("cannot start")) return;
      expect(seenAfter[index]).toEqual(seenBefore[index]);
    });
    expect(seenIn(now, [...old, ...now])).toEqual(seenIn(later));
  });
  fc.assert(property, seeded(0.01));
});

test("whatever can be stamped can be pinned, and pinning twice equals pinning once", () => {
  const property = fc.property(mangled, (input) => {
    fc.pre(!failureOf(() => stamp(input)));
    const { text } = stamp(input, { pin: true });
    expect(stamp(text, { pin: true }).text).toBe(text);
  });
  fc.assert(property, seeded(0.025));
});
