// What the text and Markdown forms of a plan share.
import { groupBy } from "../core/collections.js";
import type { Unexamined } from "../core/coverage/report.js";
import type { Located } from "../core/located.js";
import type { KeyChange, PlanReport } from "../core/plan/report.js";
import { counted } from "./terminal.js";
import { type Titles, titlesFor } from "./titles.js";

export const UNSTABLE_HEADING = "Unstable: these differ on every render, whatever this change does";
export const MAY_RESTART_HEADING = "These may restart, but were not examined";

export interface ClusterPlan extends Pick<PlanReport, "restarts" | "unstable" | "created" | "deleted"> {
  /** Absent for targets that were not discovered. */
  readonly cluster: string | undefined;
  readonly mayRestart: readonly Unexamined[];
  readonly title: Titles;
}

export function changeText({ change, byReference }: KeyChange): string {
  if (!byReference) return change;
  return change === "added" ? "now read" : "no longer read";
}

export function planHeadline({ restarts, unexamined }: PlanReport): string {
  const unknown = unexamined.filter(({ changed }) => changed).length;
  const held = restarts.filter((restart) => restart.held).length;
  const byHand = held === 0 ? "" : ` (${held} only after a step of yours)`;
  const known = `${counted(restarts.length, "workload")} will restart${byHand}`;
  if (unknown === 0) return restarts.length === 0 ? "No workload restarts" : known;
  const more = `the pods of ${counted(unknown, "unexamined object")} may restart`;
  return restarts.length === 0 ? `T${more.slice(1)}` : `${known}, and ${more}`;
}

/** The clusters in which anything happens. What has no cluster comes first, as it has no heading. */
export function byCluster(report: PlanReport): ClusterPlan[] {
  const { restarts, unstable, created, deleted } = report;
  const mayRestart = report.unexamined.filter(({ changed }) => changed);
  const groups = groupBy<Located, string | undefined>(
    [...restarts, ...mayRestart, ...created, ...deleted, ...unstable],
    ({ cluster }) => cluster,
  );
  return [...groups]
    .sort(([a = ""], [b = ""]) => (a < b ? -1 : 1))
    .map(([cluster, all]) => {
      const own = <T extends Located>(list: readonly T[]): T[] => list.filter((each) => each.cluster === cluster);
      return {
        cluster,
        restarts: own(restarts),
        mayRestart: own(mayRestart),
        created: own(created),
        deleted: own(deleted),
        unstable: own(unstable),
        title: titlesFor(all, { underCluster: true }),
      };
    });
}
