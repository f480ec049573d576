// What differs between workload kinds lives here, so that no other file asks which kind it has.
import { Failure } from "../diagnostic.js";
import { didYouMean } from "../near-miss.js";
import type { CustomKind, Settings } from "../settings.js";
import { type Fields, isList, type Path, textAt, valueAt } from "../value.js";

export interface PodPaths {
  readonly spec: Path;
  readonly annotations: Path;
  /** Absent for kinds whose operator builds the pod. Their spec may itself hold `env` and `volumeMounts`. */
  readonly template?: Path;
  readonly configMapLists?: readonly Path[];
  readonly secretLists?: readonly Path[];
}

/** Why a changed template will not reach the pods by itself. */
export interface Hold {
  readonly reason: string;
  readonly remedy: string;
}

export interface Kind {
  readonly group: string;
  readonly kind: string;
  readonly shortName?: string;
  readonly pods: readonly PodPaths[];
  readonly heldBy?: readonly ((workload: Fields) => Hold | undefined)[];
  /** Why it is stamped only when `kinds` names it. */
  readonly offByDefault?: string;
  /** Why it is never stamped. It is still in the graph, as its sources are in use. */
  readonly never?: string;
  /** The kind that stands between it and its pods. `null` if it owns them itself; absent if unknown. */
  readonly podsThrough?: "ReplicaSet" | "ReplicationController" | null;
  /** A field that makes the server refuse any change of the template. */
  readonly fixedBy?: Path;
  /** A reference to another workload that holds the template. */
  readonly templateRef?: Path;
  /** It replaces pods one by one in order, and so supports a canary and can be stuck on a broken pod. */
  readonly ordered?: boolean;
  readonly knownToWave?: boolean;
}

type HoldCheck = NonNullable<Kind["heldBy"]>[number];

export const CANARY_PARTITION = 2147483647;

function dotted(path: string): Path {
  return path.split(".");
}

function template(path: string): PodPaths {
  const at = dotted(path);
  return { template: at, spec: [...at, "spec"], annotations: [...at, "metadata", "annotations"] };
}

function holdWhen(field: string, holds: (value: unknown) => boolean, hold: Hold): HoldCheck {
  const path = dotted(field);
  return (workload) => (holds(valueAt(workload, path)) ? hold : undefined);
}

function paused(field: string): HoldCheck {
  return holdWhen(field, (value) => value === true, { reason: "it is paused", remedy: `resume it (${field})` });
}

function partition(field: string): HoldCheck {
  const hold = { reason: "its partition holds pods back", remedy: `lower ${field} to 0` };
  return holdWhen(field, (value) => parseInt(String(value), 10) > 0, hold);
}

function inPlace(field: string): HoldCheck {
  const hold = { reason: "it updates annotations in place", remedy: `make ${field} recreate pods` };
  return holdWhen(field, (value) => value === "InPlaceIfPossible" || value === "InPlaceOnly", hold);
}

const onDelete = holdWhen("spec.updateStrategy.type", (value) => value === "OnDelete", {
  reason: "its update strategy is OnDelete",
  remedy: "delete its pods, or use RollingUpdate",
});

const noConfigTrigger = holdWhen(
  "spec.triggers",
  (triggers) => isList(triggers) && !triggers.some((trigger) => textAt(trigger, "type") === "ConfigChange"),
  { reason: "it has no ConfigChange trigger", remedy: "add one, or run oc rollout latest" },
);

const ROLLING = "spec.updateStrategy.rollingUpdate";
const kruiseRolling = [onDelete, paused(`${ROLLING}.paused`), partition(`${ROLLING}.partition`)];
const pods = [template("spec.template")];
const apps = { group: "apps", pods, knownToWave: true };
const kruise = { group: "apps.kruise.io", pods, podsThrough: null };
const KEEPS_PODS = "it does not replace pods when its template changes";

export const STATEFUL_SET: Kind = {
  ...apps,
  kind: "StatefulSet",
  shortName: "sts",
  heldBy: [onDelete, partition(`${ROLLING}.partition`)],
  podsThrough: null,
  ordered: true,
};

export const KINDS: readonly Kind[] = [
  { ...apps, kind: "Deployment", shortName: "deploy", heldBy: [paused("spec.paused")], podsThrough: "ReplicaSet" },
  STATEFUL_SET,
  { ...apps, kind: "DaemonSet", shortName: "ds", heldBy: [onDelete], podsThrough: null },
  {
    group: "argoproj.io",
    kind: "Rollout",
    pods,
    heldBy: [paused("spec.paused")],
    podsThrough: "ReplicaSet",
    templateRef: dotted("spec.workloadRef"),
  },
  {
    ...kruise,
    kind: "CloneSet",
    // v1alpha1 has these settings on the strategy, v1beta1 under rollingUpdate.
    heldBy: [
      ...[inPlace("spec.updateStrategy.type"), paused("spec.updateStrategy.paused")],
      ...[partition("spec.updateStrategy.partition"), inPlace(`${ROLLING}.podUpdatePolicy`), ...kruiseRolling],
    ],
  },
  { ...kruise, kind: "StatefulSet", heldBy: [inPlace(`${ROLLING}.podUpdatePolicy`), ...kruiseRolling] },
  { ...kruise, kind: "DaemonSet", heldBy: [inPlace(`${ROLLING}.rollingUpdateType`), ...kruiseRolling] },
  {
    group: "serving.knative.dev",
    kind: "Service",
    shortName: "ksvc",
    pods,
    fixedBy: dotted("spec.template.metadata.name"),
  },
  {
    group: "apps.openshift.io",
    kind: "DeploymentConfig",
    shortName: "dc",
    pods,
    heldBy: [paused("spec.paused"), noConfigTrigger],
    podsThrough: "ReplicationController",
  },
  {
    group: "batch",
    kind: "CronJob",
    shortName: "cj",
    pods: [template("spec.jobTemplate.spec.template")],
    offByDefault: "each run reads the current config; name cronjob in --kinds to stamp it",
  },
  { group: "batch", kind: "Job", pods, never: "a Job's template is immutable" },
  { group: "apps", kind: "ReplicaSet", pods, never: KEEPS_PODS },
  { group: "", kind: "ReplicationController", pods, never: KEEPS_PODS },
  {
    group: "",
    kind: "Pod",
    pods: [{ spec: ["spec"], annotations: ["metadata", "annotations"] }],
    never: "nothing replaces a bare Pod",
  },
];

function rowOf({ group, kind, templates = [], podSpec, podAnnotations, ...lists }: CustomKind): Kind {
  const built = podSpec &&
    podAnnotations && {
      spec: dotted(podSpec),
      annotations: dotted(podAnnotations),
      configMapLists: (lists.configMapLists ?? []).map(dotted),
      secretLists: (lists.secretLists ?? []).map(dotted),
    };
  return { group, kind, pods: [...templates.map(template), ...(built ? [built] : [])] };
}

function isCalled({ kind, group, shortName }: Kind, name: string): boolean {
  const singular = kind.toLowerCase();
  const spellings = [singular, `${singular}s`].flatMap((word) => [word, `${word}.${group}`]);
  return [...spellings, shortName].includes(name.toLowerCase());
}

export interface KindTable {
  readonly rows: readonly Kind[];
  readonly find: (group: string, kind: string) => Kind | undefined;
  /** Why this run leaves the kind alone, if it does. */
  readonly whyNot: (row: Kind) => string | undefined;
}

export function kindTable({ customKinds = [], kinds }: Settings): KindTable {
  // Built-in rows come last and so win: no config can make a Job stampable.
  const byName = new Map([...customKinds.map(rowOf), ...KINDS].map((row) => [`${row.group}/${row.kind}`, row]));
  const rows = [...byName.values()];
  const unknown = kinds?.find((name) => !rows.some((row) => isCalled(row, name)));
  if (unknown !== undefined) {
    const names = [...new Set(rows.filter((row) => !row.never).map((row) => row.kind.toLowerCase()))];
    throw new Failure("usage", {
      message: `"${unknown}" is not a known workload kind`,
      hint: didYouMean(unknown, names) ?? `use ${names.join(", ")}, or declare it under customKinds`,
    });
  }
  const named = new Set(rows.filter((row) => kinds?.some((name) => isCalled(row, name))));
  return {
    rows,
    find: (group, kind) => byName.get(`${group}/${kind}`),
    whyNot: (row) => row.never ?? (kinds ? (named.has(row) ? undefined : "it is outside --kinds") : row.offByDefault),
  };
}
