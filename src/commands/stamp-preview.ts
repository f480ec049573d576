// `stamp --diff` and `stamp --patch`.
import { editsOf } from "../core/pipeline.js";
import { mergePatches } from "../core/edits/patches.js";
import { secretRanges } from "../core/edits/secret-ranges.js";
import type { Fields } from "../core/value.js";
import { unifiedDiff } from "../formats/diff.js";
import { json } from "../formats/json.js";
import { patchStream, postRenderers } from "../formats/patch.js";
import { wantedPatches } from "./committed.js";
import { diagnosticsOf, type StampedTarget } from "./load.js";
import type { Printed } from "./stamp.js";

export function stampDiff(targets: readonly StampedTarget[]): Printed {
  const diffs = targets.flatMap(({ analysis }) =>
    [...editsOf(analysis)].map(([input, edits]) => unifiedDiff(input, edits, secretRanges(input))),
  );
  return { output: diffs.join(""), diagnostics: diagnosticsOf(targets.map(({ analysis }) => analysis)) };
}

function patchesOf(target: StampedTarget): Fields[] {
  if (target.patch) return wantedPatches(target);
  return mergePatches(target.analysis.stampings.map(({ node, changes }) => ({ workload: node.workload, changes })));
}

export function stampPatches(targets: readonly StampedTarget[], format: string): Printed {
  const patches = targets.flatMap(patchesOf);
  const diagnostics = diagnosticsOf(targets.map(({ analysis }) => analysis));
  if (format === "json") return { output: json({ patches, diagnostics }), diagnostics };
  return { output: format === "flux" ? postRenderers(patches) : patchStream(patches), diagnostics };
}
