// The patch file in which a rendered target commits its stamps.
import { valuesOf } from "../core/documents/parse.js";
import { split } from "../core/documents/split.js";
import { editWorkloads } from "../core/edits/edit.js";
import { splice } from "../core/edits/splice.js";
import { withoutHashSuffix } from "../core/graph/renames.js";
import type { Input } from "../core/input.js";
import { liveId } from "../core/objects/live.js";
import { kindTable } from "../core/kinds/workloads.js";
import { manifestsOf } from "../core/objects/from-document.js";
import { readObjects } from "../core/objects/read.js";
import type { Workload } from "../core/objects/workload.js";
import type { StaleWorkload } from "../core/check/report.js";
import {
  changesBetween,
  mergePatches,
  overridesManifest,
  patchChanges,
  patchKey,
  patchNaming,
} from "../core/edits/patches.js";
import { stampedValue } from "../core/stamps/stamping.js";
import { equal, type Fields, isFields, listAt, textAt } from "../core/value.js";
import { patchFile } from "../formats/patch.js";
import type { LoadedTarget } from "../targets/load.js";
import type { Replacement } from "../system/write.js";
import type { StampedTarget } from "./load.js";

function committedPatches({ spec, patch }: LoadedTarget): Fields[] {
  const values = patch?.loaded ? valuesOf(patch.loaded) : [];
  if (!spec.helmRelease) return values.filter(isFields);
  return listAt(values[0], "spec", "postRenderers", 0, "kustomize", "patches")
    .flatMap((entry) => valuesOf({ name: patch?.name ?? "", text: textAt(entry, "patch") ?? "" }))
    .filter(isFields);
}

function unpatchedWorkloads({ inputs, spec: { settings } }: LoadedTarget): Workload[] {
  return readObjects(inputs, { kinds: kindTable(settings), namespace: settings.namespace ?? "" }).workloads;
}

/** Applying the old patch ourselves keeps the stamps that only it knows, such as those of external sources. */
export function withCommittedPatch(target: LoadedTarget): Input[] {
  const edits = editWorkloads(patchChanges(unpatchedWorkloads(target), committedPatches(target)));
  return target.inputs.map((input) => ({ name: input.name, text: splice(input.text, edits.get(input) ?? []) }));
}

/** kubectl refuses an empty patch file, so with nothing to stamp it names an object and changes nothing. */
function idlePatch({ inputs, spec }: LoadedTarget): Fields[] {
  if (spec.kustomize === undefined) return [];
  let fallback: Fields[] = [];
  for (const document of inputs.flatMap(split)) {
    for (const { apiVersion, value } of manifestsOf(document)) {
      const id = liveId(value);
      if (id.kind !== "ConfigMap" && id.kind !== "Secret") return [patchNaming(apiVersion, id)];
      // A generated source has no hash yet when patches are applied.
      fallback = [patchNaming(apiVersion, { ...id, name: withoutHashSuffix(id.name) })];
    }
  }
  return fallback;
}

/** All that stamping adds to the renderer's own output. */
export function wantedPatches(target: StampedTarget): Fields[] {
  const unpatched = unpatchedWorkloads(target);
  return mergePatches(
    target.analysis.stampings.map((stamping, index) => ({
      workload: stamping.node.workload,
      changes: changesBetween(unpatched[index]?.value, stampedValue(stamping)),
    })),
  );
}

export interface PatchUpdate {
  readonly stale: readonly StaleWorkload[];
  readonly replacement?: Replacement;
}

/** `stale` are the workloads whose stamps differ from those that are committed. */
export function patchUpdate(target: StampedTarget, stale: readonly StaleWorkload[]): PatchUpdate {
  const { spec, patch } = target;
  if (!patch) return { stale };
  const stamps = wantedPatches(target);
  const wanted = stamps.length > 0 ? stamps : idlePatch(target);
  const byKey = (patches: readonly Fields[]): Map<string, Fields> =>
    new Map(patches.map((each) => [patchKey(each), each]));
  const [before, after] = [byKey(committedPatches(target)), byKey(wanted)];
  const differing = [...new Map([...before, ...after])].filter(([key]) => !equal(before.get(key), after.get(key)));
  if (differing.length === 0 && patch.loaded) return { stale: [] };

  const place = { file: patch.name, line: 1 };
  const others = differing
    .map(([key, each]) => ({
      ...liveId(each),
      changes: [{ subject: "its patch", action: after.has(key) ? "update" : "remove" } as const],
    }))
    .filter(({ kind, name }) => !stale.some((workload) => workload.kind === kind && workload.name === name));
  const overriding = [...before.values()].filter(overridesManifest).map((each) => ({
    ...liveId(each),
    changes: [{ subject: "its patch", action: "trim" } as const],
  }));
  const rest = others.filter(({ kind, name }) => !overriding.some((each) => each.kind === kind && each.name === name));
  const text = patchFile(wanted, spec.helmRelease);
  const { loaded } = patch;
  const written = loaded?.text.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
  return {
    stale: [...stale, ...overriding, ...rest].map((workload) => ({ ...workload, ...place })),
    replacement: {
      name: patch.name,
      path: patch.path,
      before: loaded?.encode(loaded.text),
      after: Buffer.from(written),
    },
  };
}
