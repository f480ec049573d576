import { getOrAdd } from "../collections.js";
import { matchesGlob } from "../glob.js";
import { shortName, type SourceName } from "../names.js";
import { isEnv, type Keys, type Reference } from "../objects/references.js";
import type { Content, Source, Stored } from "../objects/source.js";

/** The keys of one source that one workload's pods can see. */
export type View = ReadonlyMap<string, Stored>;

export const NO_VIEW: View = new Map();

/** What some references let a pod see, before the source is known. */
export interface Selection {
  readonly everything: boolean;
  /** Every key that an environment variable can hold. */
  readonly allText: boolean;
  readonly keys: readonly { readonly key: string; readonly textOnly: boolean }[];
}

export function selectionOf(references: readonly Reference[], reloadsFiles: boolean): Selection {
  const seen = (reference: Reference): Keys => (reloadsFiles ? reference.frozen : reference.visible);
  const whole = references.filter((reference) => seen(reference) === null);
  return {
    everything: whole.some((reference) => !isEnv(reference)),
    allText: whole.length > 0,
    keys: references.flatMap((reference) =>
      (seen(reference) ?? []).map((key) => ({ key, textOnly: isEnv(reference) })),
    ),
  };
}

export function selectsNothing({ allText, keys }: Selection): boolean {
  return !allText && keys.length === 0;
}

// Workloads that see the same keys share one view, so a source that many read is hashed once.
const sharedViews = new WeakMap<Content, Map<string, View>>();

export function viewOf(content: Content, selection: Selection, ignoreKeys: readonly string[]): View {
  if (content.indivisible) return content.keys;
  const counts = (key: string): boolean => !ignoreKeys.some((pattern) => matchesGlob(pattern, key));
  const named = selection.keys.flatMap(({ key, textOnly }) => {
    const value = content.keys.get(key);
    return value && !(textOnly && value.binary) && counts(key) ? [[key, value] as const] : [];
  });
  if (!selection.allText) return new Map(named);

  const views = sharedViews.get(content) ?? new Map<string, View>();
  sharedViews.set(content, views);
  const whole = getOrAdd(views, `${selection.everything} ${ignoreKeys.join()}`, () => {
    const visible = [...content.keys].filter(([key, { binary }]) => (selection.everything || !binary) && counts(key));
    return new Map(visible);
  });
  return named.every(([key]) => whole.has(key)) ? whole : new Map([...whole, ...named]);
}

/** A producer's template may stand in another source, whose keys then join the view. */
export function withTemplateSources(
  view: View,
  { madeFrom = [] }: Content,
  find: (name: SourceName) => Source | undefined,
): View {
  const ingredients = madeFrom.flatMap((named) =>
    named.keys.flatMap((key) => {
      const value = find(named)?.content()?.keys.get(key);
      return value ? [[`${shortName(named)}/${key}`, value] as const] : [];
    }),
  );
  return ingredients.length > 0 ? new Map([...view, ...ingredients]) : view;
}

/** The keys that were added, removed or changed. */
export function changedKeys(before: View, after: View): string[] {
  if (before === after) return [];
  const keys = new Set([...before.keys(), ...after.keys()]);
  return [...keys].filter((key) => before.get(key)?.digest !== after.get(key)?.digest).sort();
}
