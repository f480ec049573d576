import { joinCoverage } from "../core/coverage/report.js";
import { Failure } from "../core/diagnostic.js";
import { isSourcePattern } from "../core/names.js";
import { readGraph } from "../core/pipeline.js";
import { type GraphReport, graphReport } from "../core/graph-report/report.js";
import { loadTargets, inTarget, type CommandOptions } from "./load.js";

export async function graph(job: CommandOptions, source: string | undefined): Promise<GraphReport> {
  if (source !== undefined && !isSourcePattern(source)) {
    throw new Failure("usage", {
      message: `--source ${source} does not name a source`,
      hint: "write configmap/NAME or secret/NAME",
    });
  }
  const reports = (await loadTargets(job)).map(({ deployed, spec }) => ({
    spec,
    ...graphReport(readGraph(deployed, spec.settings, { everyKind: true }), source),
  }));
  return {
    workloads: reports.flatMap(({ workloads, spec }) => inTarget(workloads, spec)),
    leftOut: reports.flatMap(({ leftOut, spec }) => inTarget(leftOut, spec)),
    unused: reports.flatMap(({ unused, spec }) => inTarget(unused, spec)),
    ...joinCoverage(reports),
  };
}
