import { type Coverage, joinCoverage } from "../core/coverage/report.js";
import { Failure } from "../core/diagnostic.js";
import { type InputGraph, readGraph } from "../core/pipeline.js";
import { type PlanReport, planReport } from "../core/plan/report.js";
import { withBase } from "../targets/revision.js";
import { isRendered, type Loading } from "../targets/load.js";
import { selectTargets, type TargetSpec } from "../targets/select.js";
import { loadOne, inTarget, type CommandOptions } from "./load.js";

async function graphOf(spec: TargetSpec | undefined, loading: Loading): Promise<InputGraph> {
  return spec ? readGraph((await loadOne(spec, loading)).deployed, spec.settings) : readGraph([], {});
}

export async function plan(job: CommandOptions, base: string): Promise<PlanReport> {
  const targets = selectTargets(job, job.project);
  const plans = await withBase(base, { request: job, project: job.project, targets }, async (then) => {
    const graphAtBase = (spec: TargetSpec | undefined): Promise<InputGraph> =>
      graphOf(spec, then.loading).catch((error: unknown) => {
        throw error instanceof Failure ? atBase(error, base) : error;
      });
    const gone = then.targets.filter(({ name }) => !targets.some((today) => today.name === name));
    const parts: (PlanReport & { spec: TargetSpec })[] = [];
    for (const spec of targets) {
      const [head, again] = await Promise.all([graphOf(spec, job), isRendered(spec) ? graphOf(spec, job) : undefined]);
      const before = then.targets.find(({ name }) => name === spec.name);
      parts.push({ spec, ...planReport({ base: await graphAtBase(before), head, again }) });
    }
    for (const spec of gone)
      parts.push({ spec, ...planReport({ base: await graphAtBase(spec), head: readGraph([], {}) }), diagnostics: [] });
    return parts;
  });
  const all = <K extends Exclude<keyof PlanReport, keyof Coverage>>(field: K): PlanReport[K][number][] =>
    plans.flatMap((each) => inTarget<PlanReport[K][number]>(each[field], each.spec));
  return {
    restarts: all("restarts"),
    unstable: all("unstable"),
    created: all("created"),
    deleted: all("deleted"),
    ...joinCoverage(plans),
  };
}

/** The place is in the old file, and must not pass for one in today's. */
function atBase({ diagnostic: { code, message, hint, file, line } }: Failure, base: string): Failure {
  return new Failure(code, { message: `at the base (${base}), ${file ? `${file}:${line}: ` : ""}${message}`, hint });
}
