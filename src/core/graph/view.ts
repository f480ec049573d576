import { getOrAdd } from "../collections.js";
import { matchesGlob } from "../glob.js";
import { shortName, type SourceName } from "../names.js";
import { isEnv, type Reference } from "../objects/references.js";
import type { Content, Source, Stored } from "../objects/source.js";

/** The keys of one source that one workload's pods can see. */
export type View = ReadonlyMap<string, Stored>;

/** A view this small is cheaper to go through again than to remember. */
export const FEW_KEYS = 8;

export const NO_VIEW: View = new Map();

/** What some references let a pod see, before the source is known. */
export interface Selection {
  readonly everything: boolean;
  /** Every key that an environment variable can hold. */
  readonly allText: boolean;
  readonly keys: readonly { readonly key: string; readonly textOnly: boolean }[];
}

export function selectionOf(references: readonly Reference[], reloadsFiles: boolean): Selection {
  let everything = false;
  let allText = false;
  const keys: Selection["keys"][number][] = [];
  for (const reference of references) {
    const seen = reloadsFiles ? reference.frozen : reference.visible;
    const textOnly = isEnv(reference);
    if (seen) for (const key of seen) keys.push({ key, textOnly });
    everything ||= !seen && !textOnly;
    allText ||= !seen;
  }
  return { everything, allText, keys };
}

export function selectsNothing({ allText, keys }: Selection): boolean {
  return !allText && keys.length === 0;
}

/** The common cases, in which the view is the source's own map. */
function seesAll(content: Content, { everything, allText, keys }: Selection): boolean {
  if (everything) return true;
  if (content.keys.size > FEW_KEYS) return false;
  for (const [name, { binary }] of content.keys) {
    if (binary || !(allText || keys.some(({ key }) => key === name))) return false;
  }
  return true;
}

// Workloads that see the same keys share one view, so a source that many read is hashed once.
const sharedViews = new WeakMap<Content, Map<string, View>>();

export function viewOf(content: Content, selection: Selection, ignoreKeys: readonly string[]): View {
  if (content.indivisible) return content.keys;
  if (ignoreKeys.length === 0 && seesAll(content, selection)) return content.keys;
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
  const templates = madeFrom.flatMap((named) =>
    named.keys.flatMap((key) => {
      const value = find(named)?.content()?.keys.get(key);
      return value ? [[`${shortName(named)}/${key}`, value] as const] : [];
    }),
  );
  return templates.length > 0 ? new Map([...view, ...templates]) : view;
}

/** The keys that were added, removed or changed. */
export function changedKeys(before: View, after: View): string[] {
  if (before === after) return [];
  const keys = new Set([...before.keys(), ...after.keys()]);
  return [...keys].filter((key) => before.get(key)?.digest !== after.get(key)?.digest).sort();
}
