// What the kustomization files among the inputs will do to the others.
import { posix } from "node:path";
import { getOrAdd } from "../collections.js";
import { unlessFailure } from "../diagnostic.js";
import { valuesOf } from "../documents/parse.js";
import type { Input } from "../input.js";
import type { ObjectId } from "../names.js";
import { goRegex } from "../regex.js";
import { child, fieldsAt, isList, listAt, textAt, type Value } from "../value.js";

/** A generator or patch that decides a source's content. */
export interface KustomizeChange {
  readonly how: "generated" | "patched";
  /** The folder to build. */
  readonly by: string;
  readonly covers: (kind: string, name: string) => boolean;
}

interface Kustomization {
  readonly label: string;
  /** Paths of files and of other kustomizations' folders. */
  readonly includes: readonly string[];
  readonly changes: readonly KustomizeChange[];
  readonly rename: (name: string) => string;
}

export interface Kustomizations {
  /** The path of each patch file, with the folder to build. */
  readonly patches: ReadonlyMap<string, string>;
  /** Files that are content for a generator, whatever they look like. */
  readonly embedded: ReadonlySet<string>;
  /** The folder of a kustomization that builds this file. */
  readonly builderOf: (path: string | undefined) => string | undefined;
  readonly changeTo: (source: ObjectId, paths: readonly (string | undefined)[]) => KustomizeChange | undefined;
}

export const KUSTOMIZATION_FILE = /(?:^|\/)(?:kustomization\.ya?ml|Kustomization)$/;

const GENERATORS = [
  ["configMapGenerator", "ConfigMap"],
  ["secretGenerator", "Secret"],
] as const;

/** Kustomize reports its own broken files. */
function valuesIn(input: Input | undefined): Value[] {
  return (input && unlessFailure(() => valuesOf(input))) ?? [];
}

function texts(list: readonly Value[]): string[] {
  return list.filter((item) => typeof item === "string");
}

/** Selectors by label are not weighed: taking a source for patched only costs a warning. */
function selects(selector: Value | undefined, fallbackKind?: string): KustomizeChange["covers"] {
  const [kind, name] = [textAt(selector, "kind") ?? fallbackKind, textAt(selector, "name")].map((pattern) =>
    pattern ? goRegex(`^(?:${pattern})$`) : undefined,
  );
  return (otherKind, otherName) => (kind?.(otherKind) ?? true) && (name?.(otherName) ?? true);
}

export function readKustomizations(inputs: readonly Input[]): Kustomizations {
  const roots = inputs.filter(({ path }) => KUSTOMIZATION_FILE.test(path ?? ""));
  const files = new Map(roots.length > 0 ? inputs.map((input) => [input.path, input]) : []);
  const patches = new Map<string, string>();
  const embedded = new Set<string>();

  const read = (input: Input): Kustomization => {
    const [settings] = valuesIn(input);
    const label = posix.dirname(input.name);
    const pathOf = (relative: string): string => posix.join(posix.dirname(input.path ?? ""), relative, ".");
    const load = (entry: string): Value[] =>
      valuesIn(entry.includes("\n") ? { name: "", text: entry } : files.get(pathOf(entry)));
    const patched = (covers: KustomizeChange["covers"]): KustomizeChange => ({ how: "patched", by: label, covers });
    const transformers = texts(listAt(settings, "transformers")).flatMap(load);

    const patchEntries = [
      ...[
        ...listAt(settings, "patches"),
        ...listAt(settings, "patchesJson6902"),
        ...listAt(settings, "patchesStrategicMerge"),
      ],
      ...transformers
        .filter((value) => textAt(value, "kind")?.startsWith("Patch"))
        .flatMap((value) => [value, ...listAt(value, "paths")]),
    ];
    const byPatches = patchEntries.flatMap((entry) => {
      const written =
        typeof entry === "string" ? entry : (textAt(entry, "path") ?? `${textAt(entry, "patch") ?? ""}\n`);
      patches.set(pathOf(written), label);
      const bodies = load(written);
      const target = child(entry, "target");
      if (target) return patched(selects(target, textAt(bodies[0], "kind")));
      return bodies.map((body) =>
        patched((kind, name) => kind === textAt(body, "kind") && name === textAt(body, "metadata", "name")),
      );
    });
    const byReplacements = [settings, ...transformers]
      .flatMap((value) => listAt(value, "replacements"))
      .flatMap((entry) => (textAt(entry, "path") ? load(textAt(entry, "path") ?? "") : [entry]))
      .flatMap((entry) => (isList(entry) ? entry : [entry]))
      .flatMap((entry) => listAt(entry, "targets").map((target) => patched(selects(fieldsAt(target, "select")))));
    const byGenerators = GENERATORS.flatMap(([field, generatedKind]) =>
      listAt(settings, field).map((generator): KustomizeChange => {
        for (const file of texts(listAt(generator, "files"))) embedded.add(pathOf(file.slice(file.indexOf("=") + 1)));
        const covers: KustomizeChange["covers"] = (kind, name) =>
          kind === generatedKind && name === textAt(generator, "name");
        return (textAt(generator, "behavior") ?? "create") === "create"
          ? { how: "generated", by: label, covers }
          : patched(covers);
      }),
    );
    return {
      label,
      includes: ["resources", "bases", "components"].flatMap((field) => texts(listAt(settings, field))).map(pathOf),
      changes: [...byPatches, ...byReplacements, ...byGenerators],
      rename: (name) => `${textAt(settings, "namePrefix") ?? ""}${name}${textAt(settings, "nameSuffix") ?? ""}`,
    };
  };

  const byFolder = new Map(roots.map((input) => [posix.dirname(input.path ?? ""), read(input)]));
  const builds = buildsByFile(byFolder);
  return {
    patches,
    embedded,
    builderOf: (path) => builds.get(path)?.at(-1)?.[0]?.label,
    changeTo: ({ kind, name }, paths) => {
      for (const build of paths.flatMap((path) => builds.get(path) ?? [])) {
        const names = [...new Set([name, ...build.map(({ rename }) => rename(name))])];
        const touch = build
          .flatMap(({ changes }) => changes)
          .find(({ covers }) => names.some((each) => covers(kind, each)));
        if (touch) return touch;
      }
      return undefined;
    },
  };
}

/** For each file, the builds that take it in. A build is a kustomization and all that it includes. */
function buildsByFile(byFolder: ReadonlyMap<string, Kustomization>): Map<string | undefined, Kustomization[][]> {
  const builds = new Map<string | undefined, Kustomization[][]>();
  for (const root of byFolder.values()) {
    const members = new Set([root]);
    const build: Kustomization[] = [];
    for (const member of members) {
      build.push(member);
      for (const path of member.includes) {
        const included = byFolder.get(path);
        if (included) members.add(included);
        else getOrAdd(builds, path, () => []).push(build);
      }
    }
  }
  return builds;
}
