// Reloader's annotations, read as its code reads them, which in places is not what its README says.
import { commaList, SOURCE_KINDS, type SourceKind } from "../names.js";
import type { Annotations } from "../objects/manifest.js";
import { isCredential, isEnv, type Reference } from "../objects/references.js";
import type { Source } from "../objects/source.js";
import { isEmpty } from "../value.js";

const DOMAIN = "reloader.stakater.com";
const TRUE = new Set(["1", "t", "T", "true", "True", "TRUE"]);

/** What a workload asks of Reloader for one kind of source. */
export interface ReloaderRules {
  readonly excluded: readonly string[];
  /** The annotation that holds `patterns`. */
  readonly listKey: string;
  readonly patterns: readonly string[];
  readonly search: boolean;
  /** Absent when neither form is set, so that the default decides. */
  readonly auto: boolean | undefined;
}

export type Reloader = Readonly<Record<SourceKind, ReloaderRules>>;

function rulesFor(kind: SourceKind, workload: Annotations, template: Annotations): ReloaderRules {
  const type = kind.toLowerCase();
  const listKey = `${type}.${DOMAIN}/reload`;
  const autoKeys = [`${DOMAIN}/auto`, `${type}.${DOMAIN}/auto`];
  // Any one of these keys on the workload hides all of the template's.
  const read = [listKey, ...autoKeys, `${DOMAIN}/search`].some((key) => key in workload) ? workload : template;
  const autos = autoKeys.flatMap((key) => read[key] || []);
  return {
    excluded: commaList(workload[`${type}${type.endsWith("s") ? "es" : "s"}.exclude.${DOMAIN}/reload`]),
    listKey,
    patterns: commaList(read[listKey]),
    search: read[`${DOMAIN}/search`] === "true",
    auto: autos.length > 0 ? autos.some((value) => TRUE.has(value)) : undefined,
  };
}

function allRules(workload: Annotations, template: Annotations): Reloader {
  return Object.fromEntries(SOURCE_KINDS.map((kind) => [kind, rulesFor(kind, workload, template)])) as Reloader;
}

const NO_RULES = allRules({}, {});

export function reloaderOf(workload: Annotations, template: Annotations): Reloader {
  if (isEmpty(workload) && isEmpty(template)) return NO_RULES;
  const mentioned = [...Object.keys(workload), ...Object.keys(template)].some((key) => key.includes(DOMAIN));
  return mentioned ? allRules(workload, template) : NO_RULES;
}

export function usesReloader(reloader: Reloader): boolean {
  return Object.values(reloader).some(({ patterns, search, auto }) => patterns.length > 0 || search || auto);
}

export function reloaderVeto(
  { excluded }: ReloaderRules,
  name: string,
  source: Source | undefined,
): string | undefined {
  if (source?.annotations[`${DOMAIN}/ignore`] === "true") return `it has ${DOMAIN}/ignore`;
  return excluded.includes(name) ? "the workload's Reloader exclude list names it" : undefined;
}

/** Why Reloader would not restart for this source. One that is not in the input may have `match`, so it counts. */
export function whyReloaderSkips(
  rules: ReloaderRules,
  references: readonly Reference[],
  source: Source | undefined,
): string | undefined {
  if (references.some(({ holder }) => holder === rules.listKey)) return undefined;
  const matched = rules.search && (!source || source.annotations[`${DOMAIN}/match`] === "true");
  if (!rules.auto && !matched) return "the workload's Reloader annotations do not cover it";
  const firstVolume = references.find((reference) => !isEnv(reference) && !isCredential(reference));
  return references.some(isEnv) || (firstVolume && !firstVolume.unmounted)
    ? undefined
    : "Reloader skips a source whose first volume is not mounted";
}
