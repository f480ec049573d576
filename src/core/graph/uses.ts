// Joins one pod template's references to their sources.
import { groupBy } from "../collections.js";
import { type Diagnostic, Failure, warning } from "../diagnostic.js";
import { describePlace } from "../input.js";
import { fullName, matchesAny, parseSourceName, shortName, SOURCE_KINDS, type SourceName } from "../names.js";
import { didYouMean } from "../near-miss.js";
import { isCredential, isEnv, type Reference, wholeSource } from "../objects/references.js";
import type { Content, Source } from "../objects/source.js";
import type { PodTemplate, Workload } from "../objects/workload.js";
import type { Settings } from "../settings.js";
import type { Kustomizations, KustomizeChange } from "./kustomizations.js";
import { type Candidate, type Policy, sourceControls, whyIgnored } from "./policy.js";
import { type Reloader, reloaderOf } from "../compat/reloader.js";
import { getsHashSuffix } from "./renames.js";
import { type Resolution, type SourceIndex, type Wanted, wantedIn } from "./resolve.js";
import {
  NO_VIEW,
  type Selection,
  selectionOf,
  selectsNothing,
  type View,
  viewOf,
  withTemplateSources,
} from "./view.js";
import { waveExtras } from "../compat/wave.js";

export interface Use extends Candidate {
  readonly pod: PodTemplate;
  /** As the stamp's key spells it. */
  readonly name: SourceName;
  readonly selection: Selection;
  /** `seen`: the view decides the stamp. `unknown`: the stamp that is there stays. `ignored`: there is none. */
  readonly state: "seen" | "unknown" | "ignored";
  readonly view: View;
  /** Why the view is unknown or ignored. */
  readonly reason?: string;
  readonly touch?: KustomizeChange;
}

type Verdict = Pick<Use, "state" | "reason" | "touch"> & { readonly view?: View };

export interface UseContext {
  readonly settings: Settings;
  readonly index: SourceIndex;
  readonly kustomizations: Kustomizations;
  readonly finalName: (source: SourceName, workload: Workload) => string;
  /** Gives a source that the input lacks. */
  readonly fallback?: (wanted: Wanted) => Source | undefined;
  readonly warn: (diagnostic: Diagnostic) => void;
}

export function usesOf(policy: Policy, pod: PodTemplate, context: UseContext): Use[] {
  const reloader = reloaderOf(policy.annotations, pod.annotations);
  const references = [
    ...pod.references.map((reference) => {
      const name = context.finalName(reference.source, policy.workload);
      return name === reference.source.name ? reference : { ...reference, source: { ...reference.source, name } };
    }),
    ...declaredReferences(policy, reloader, context),
  ];
  const bySource = groupBy(references, ({ source }) => `${source.kind}/${source.namespace ?? ""}/${source.name}`);
  return [...bySource.values()].flatMap((group) => usesOfSource(group, { policy, pod, reloader }, context));
}

/** The sources that annotations add. */
function declaredReferences(
  { workload, annotations, controls }: Policy,
  reloader: Reloader,
  { index, warn }: UseContext,
): Reference[] {
  const { id, place } = workload;
  const declare = (source: SourceName, holder: string): Reference =>
    wholeSource(source, { via: "annotation", holder, place, optional: false });
  const listed = SOURCE_KINDS.flatMap((kind) => {
    const { patterns, listKey } = reloader[kind];
    return patterns.flatMap((pattern) => {
      const names = index.namesMatching(kind, pattern);
      if (!names) {
        const message = `${listKey} on ${shortName(id)} has an entry that is no regular expression, and is skipped`;
        warn(warning("bad-annotation", { message, hint: "fix it; every comma starts a new entry", place }));
      }
      const present = (names ?? []).filter((name) => {
        const { sources, tie } = index.find({ kind, namespace: id.namespace, name }, place?.input.path);
        return sources.length > 0 || tie;
      });
      // An entry that reads as a name stands for that source even when the input lacks it.
      const meant = present.length === 0 && /^[a-z\d]([a-z\d.-]*[a-z\d])?$/.test(pattern) ? [pattern] : present;
      return meant.map((name) => declare({ kind, name }, listKey));
    });
  });
  const extras = controls.extra.flatMap((text) => parseSourceName(text) ?? []);
  return [...extras.map((source) => declare(source, "rollstamp/extra")), ...waveExtras(annotations, place), ...listed];
}

interface User {
  readonly policy: Policy;
  readonly pod: PodTemplate;
  readonly reloader: Reloader;
}

function lookUp(wanted: Wanted, from: string | undefined, { index, fallback }: UseContext): Resolution {
  const resolution = index.find(wanted, from);
  const live = resolution.tie ? undefined : fallback?.(wanted);
  return live && !resolution.sources.some((source) => source.content()) ? { sources: [live] } : resolution;
}

function usesOfSource(
  references: readonly [Reference, ...Reference[]],
  { policy, pod, reloader }: User,
  context: UseContext,
): Use[] {
  const { settings, kustomizations, warn } = context;
  const [{ source: name, place }] = references;
  const from = policy.workload.place?.input.path;
  const wanted = wantedIn(policy.workload.id.namespace, name);
  const { sources, tie, warnings = [] } = lookUp(wanted, from, context);
  const selection = selectionOf(references, policy.controls.reloadsFiles ?? false);

  const useOf = (source: Source | undefined): Use => {
    const id = source?.id ?? wanted;
    const use = ({ state, view = NO_VIEW, reason, touch }: Verdict): Use => ({
      id,
      references,
      source,
      pod,
      name,
      selection,
      state,
      view,
      reason,
      touch,
    });
    const ignored =
      whyUnseen({ references, selection, source }) ??
      whyIgnored(
        { id: id.namespace ? id : { ...id, namespace: wanted.namespace }, references, source },
        policy,
        reloader,
        settings,
      );
    if (ignored) return use({ state: "ignored", reason: ignored });
    if (policy.leftOut) return use({ state: "unknown" });

    const touch =
      kustomizations.changeTo(wanted, [from, source?.place?.input.path]) ?? overlayTie(tie, from, kustomizations);
    if (touch) {
      const reason = `it is ${touch.how} by Kustomize`;
      const message = `${shortName(wanted)} is skipped for ${shortName(policy.workload.id)}, as ${reason}`;
      warn(warning("needs-render", { message, hint: `run: rollstamp -k ${touch.by}`, place }));
      return use({ state: "unknown", reason, touch });
    }
    if (tie) throw ambiguous(references[0], tie);
    warnings.forEach(warn);
    if (!source) return use(absent(wanted, references, context));
    const content = source.content();
    if (!content) return use({ state: "unknown", reason: "the manifest does not decide its content" });
    const ingredient = (named: SourceName): Source | undefined =>
      context.index.find({ ...named, namespace: source.id.namespace }, source.place?.input.path).sources[0];
    const view = viewOf(content, selection, sourceControls(source, settings).ignoreKeys);
    return use({ state: "seen", view: withTemplateSources(view, content, ingredient) });
  };

  const uses = sources.length > 0 ? sources.map(useOf) : [useOf(undefined)];
  if (sources.length > 0 && uses.every(({ state }) => state === "seen")) missingKeys(references, sources).forEach(warn);
  return uses;
}

function whyUnseen({
  references,
  selection,
  source,
}: Pick<Use, "references" | "selection" | "source">): string | undefined {
  if (references.every(isCredential)) return "only the kubelet or a storage driver reads it";
  if (source && getsHashSuffix(source)) return "Kustomize will add a hash to its name";
  if (!selectsNothing(selection)) return undefined;
  return references.some(({ visible }) => visible?.length !== 0)
    ? "the workload reloads its files"
    : "no mount shows its keys";
}

/** A base whose overlays each bring their own source has no one right stamp. */
function overlayTie(
  tie: Resolution["tie"],
  from: string | undefined,
  { builderOf }: Kustomizations,
): KustomizeChange | undefined {
  const [by, other] = tie?.map((source) => builderOf(source.place?.input.path)) ?? [];
  const inOverlays = by !== undefined && other !== undefined && by !== other && builderOf(from) !== undefined;
  return inOverlays ? { how: "patched", by, covers: () => true } : undefined;
}

function ambiguous({ source, place }: Reference, tie: readonly [Source, Source]): Failure {
  const [first, second] = tie.map((each) => (each.place ? describePlace(each.place) : "the cluster"));
  const [one, other] = tie.map(({ id }) => id.namespace);
  const problem =
    one === other
      ? {
          message: `has other content at ${first} than at ${second}`,
          hint: "remove one, or stamp each folder by itself",
        }
      : {
          message: `is in ${one} at ${first} and in ${other} at ${second}`,
          hint: "give the workload a namespace, or pass -n",
        };
  return new Failure("ambiguous-source", { ...problem, message: `${shortName(source)} ${problem.message}`, place });
}

function absent(wanted: Wanted, references: readonly Reference[], { settings, index, warn }: UseContext): Verdict {
  if (matchesAny(settings.external, wanted)) return { state: "unknown", reason: "it is external" };
  const required = references.find((reference) => !reference.optional && !isCredential(reference));
  if (!required) return { state: "seen" };
  const nearMiss = index.nearMiss(wanted);
  const remedy = `add it, or pass --external ${shortName(wanted)} if it is made elsewhere`;
  warn(
    warning("missing-source", {
      message: `${fullName(wanted)} is not in the input, so a change to it will restart nothing`,
      hint: nearMiss ? `did you mean ${nearMiss}? If not, ${remedy}` : remedy,
      place: required.place,
    }),
  );
  return { state: "unknown", reason: "it is not in the input" };
}

function missingKeys(references: readonly Reference[], sources: readonly Source[]): Diagnostic[] {
  const contents = sources.flatMap((source) => source.content() ?? []);
  if (contents.some(({ indivisible }) => indivisible)) return [];
  return references.flatMap((reference) => {
    const has = ({ keys }: Content, key: string): boolean =>
      keys.has(key) && !(isEnv(reference) && keys.get(key)?.binary);
    const lacking = reference.optional
      ? []
      : (reference.named ?? []).filter((key) => !contents.some((content) => has(content, key)));
    return lacking.map((key) =>
      warning("missing-key", {
        message: `${shortName(reference.source)} has no key ${key} that the pod can read, so the pod will not start`,
        hint: didYouMean(key, contents[0]?.keys.keys() ?? []) ?? "add the key, or mark the reference optional",
        place: reference.place,
      }),
    );
  });
}
