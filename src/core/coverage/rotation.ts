// Secrets that change in the cluster with no commit. Wave and Reloader follow those; a stamp cannot.
import { type Diagnostic, warning } from "../diagnostic.js";
import { fullName, shortName } from "../names.js";
import type { InputGraph } from "../pipeline.js";
import { asksPeer } from "./asking.js";

export function rotationWarnings({ nodes, settings }: InputGraph): Diagnostic[] {
  if (!settings.optIn || settings.sync) return [];
  return nodes.flatMap(({ workload: { id, place }, leftOut, annotations, uses }) => {
    const renewed = uses.flatMap(({ source, state, pod }) =>
      source?.renews && state !== "ignored" && asksPeer(annotations, pod.annotations) ? shortName(source.id) : [],
    );
    if (leftOut || renewed.length === 0) return [];
    return warning("rotates-in-cluster", {
      message: `${fullName(id)} relies on Wave or Reloader when ${[...new Set(renewed)].join(" or ")} is renewed in the cluster, which no stamp follows`,
      hint: "run rollstamp sync in the cluster and set sync: true in .rollstamp.yaml, or keep that controller",
      place,
    });
  });
}
