import { type Diagnostic, warning } from "../diagnostic.js";
import type { Graph } from "../graph/graph.js";
import { shortName } from "../names.js";
import { wantsCanary } from "../stamps/canary-hold.js";
import { textAt } from "../value.js";
import { HELM_4_FILE } from "./copy.js";
import { pinOf } from "./pins.js";

/** For a run as Helm's post-renderer. Helm 3 deletes the old copies at once, while a canary keeps the old pods. */
export function helmWarnings({ nodes }: Graph): Diagnostic[] {
  return nodes
    .filter((node) => wantsCanary(node) && node.uses.some((use) => pinOf(use)?.copy))
    .filter(({ workload }) => textAt(workload.value, "metadata", "annotations", HELM_4_FILE) === undefined)
    .map(({ workload: { id, place } }) =>
      warning("cannot-pin", {
        message: `Helm 3 deletes the old copies of ${shortName(id)}, so an old pod cannot start again during its canary`,
        hint: 'use Helm 4, or give it rollstamp/pin: "false"',
        place,
      }),
    );
}
