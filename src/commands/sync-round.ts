// Judges some workloads and writes the decisions. One pass is one round; `--watch` runs one for each change.
import pLimit from "p-limit";
import { BatchReader } from "../cluster/batch-reader.js";
import { type Cluster, Outage } from "../cluster/client.js";
import type { Reader } from "../cluster/read.js";
import { createEvent, patchWorkload } from "../cluster/write.js";
import { uniqueBy } from "../core/collections.js";
import { type Diagnostic, Failure } from "../core/diagnostic.js";
import { holdOf } from "../core/graph/policy.js";
import { fullName, idKey } from "../core/names.js";
import { isFound } from "../core/objects/live.js";
import type { ObservedSource } from "../core/sync/decide.js";
import {
  type Fleet,
  isUnreadableBystander,
  type Member,
  memberOf,
  referencedConfigMaps,
  withRecord,
  workloadOf,
} from "../core/sync/fleet.js";
import { restartEvent } from "../core/sync/patch.js";
import { SEEN, SYNCED } from "../core/sync/record.js";
import type { SyncResult } from "../core/sync/report.js";
import { type NamePattern, namePatterns, type Scope, served } from "../core/sync/scope.js";
import type { UnsavedViews } from "../core/sync/unsaved.js";
import { textAt } from "../core/value.js";
import { judge, type Judgement } from "./sync-judge.js";

const SMALL_BATCH = 8;
// More than the client sends at once, so that its queue does not run dry while answers are judged.
const AT_ONCE = 64;
const MOST_OUTAGES = 16;
const MOST_CONFLICTS = 10;

export interface Session {
  readonly cluster: Cluster;
  readonly reader: Reader;
  readonly fleet: Fleet;
  readonly scope: Scope;
  readonly settle: number;
  readonly maxRolling: number;
  /** How many workloads are listed, and judged, together. Sources are held only while their batch is judged. */
  readonly batchSize: number;
  readonly unsaved: UnsavedViews;
  /** In a dry run: the records that would have been written, by workload. */
  readonly unwritten?: Map<string, string> | undefined;
  /** Adds when `--watch` first saw each source as it is now. */
  readonly notice?: (key: string, sources: readonly ObservedSource[]) => ObservedSource[];
  readonly stop?: AbortSignal;
}

export interface RoundResult extends SyncResult {
  readonly key: string;
  readonly judgement?: Judgement | undefined;
  readonly patterns?: readonly NamePattern[];
  /** It waits for nothing but a free slot. */
  readonly isQueued?: boolean;
}

interface Judged {
  readonly member: Member;
  readonly judgement?: Judgement;
  readonly patterns?: readonly NamePattern[];
  readonly hold?: string | undefined;
}

function resultOf(
  judged: Judged,
  outcome: SyncResult["outcome"],
  reason?: string,
  more: Diagnostic[] = [],
): RoundResult {
  const { member, judgement, patterns } = judged;
  const sources = uniqueBy(judgement?.decision.causes.map(({ id }) => id) ?? [], idKey);
  const workload = { ...member.id, causes: sources.map((source) => ({ source })), reason };
  const diagnostics = [...(judgement?.diagnostics ?? []), ...more];
  return { key: member.key, workload, outcome, diagnostics, judgement, patterns };
}

class Round {
  private outages = 0;
  private lastOutage: Outage | undefined;
  /** The restarts of a dry run, which take slots as real ones would. */
  private readonly pretended = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly onResult: (result: RoundResult) => void,
  ) {}

  async run(keys: readonly string[]): Promise<void> {
    const { fleet, reader, batchSize } = this.session;
    const limit = pLimit(AT_ONCE);
    const due: Judged[] = [];
    for (let start = 0; start < keys.length; start += batchSize) {
      // Taken before any source is read, so that no record is newer than the sources that it is compared with.
      const members = keys.slice(start, start + batchSize).flatMap((key) => fleet.get(key) ?? []);
      const batch = new BatchReader(reader, members.length <= SMALL_BATCH, referencedConfigMaps(members));
      const serve = async (member: Member): Promise<void> => {
        const judged = await this.judge(member, batch);
        const left = judged.judgement?.decision.action === "restart" ? judged : await this.write(judged, false);
        if (left) due.push(left);
      };
      await Promise.all(members.map((member) => limit(() => this.guarded(member, () => serve(member)))));
    }
    // One by one and in a fixed order, so that two runs at once fill the same slots.
    for (const judged of due.sort((a, b) => (a.member.key < b.member.key ? -1 : 1)))
      await this.guarded(judged.member, () => this.write(judged, true));
  }

  /** One workload's failure does not stop the others, but a server that is down is not asked once for each. */
  private async guarded(member: Member, work: () => Promise<unknown>): Promise<void> {
    if (this.session.stop?.aborted) return;
    try {
      if (this.lastOutage && this.outages >= MOST_OUTAGES) throw this.lastOutage;
      await work();
      this.outages = 0;
    } catch (error) {
      if (this.session.stop?.aborted) return;
      if (!(error instanceof Failure)) throw error;
      if (error instanceof Outage) [this.lastOutage, this.outages] = [error, this.outages + 1];
      const message =
        error instanceof Outage ? error.message : `${fullName(member.id)} is not served: ${error.message}`;
      this.onResult(resultOf({ member }, "failed", undefined, [{ ...error.diagnostic, message }]));
    }
  }

  private async judge(member: Member, reader: BatchReader): Promise<Judged> {
    const { cluster, fleet, scope, settle, unsaved, unwritten, notice } = this.session;
    if (!scope.all && isUnreadableBystander(member)) return { member };
    const workload = withRecord(workloadOf(member), unwritten?.get(member.key));
    const borrower = fleet.runnerOf(member);
    const target = served(workload, borrower.key === member.key ? workload : workloadOf(borrower), scope);
    if (!target) return { member };
    const judgement = await judge(target, {
      settings: scope.settings,
      settle,
      reader,
      now: () => cluster.now(),
      isUndone: member.isUndone && !unwritten?.has(member.key),
      recall: (observed) => {
        const sources = unsaved.recall(member.key, observed);
        return notice?.(member.key, sources) ?? sources;
      },
    });
    return { member, judgement, patterns: namePatterns(target), hold: holdOf(target.runner, [SYNCED])?.reason };
  }

  /** Judges again after a conflict. A restart that may not be made yet is given back. */
  private async write(first: Judged, mayRestart: boolean): Promise<Judged | undefined> {
    const { cluster, fleet, reader } = this.session;
    for (let judged = first, attempt = 1; ; attempt++) {
      if (judged.judgement?.decision.action === "restart" && !mayRestart) return judged;
      const result = await this.tryToWrite(judged);
      if (result) return void this.onResult(result);

      const { row, id } = judged.member;
      if (attempt === MOST_CONFLICTS) throw cluster.failure(`keeps changing ${fullName(id)}`, "run sync again");
      const object = await reader.get(row, id);
      if (object === "missing") return void this.onResult(resultOf({ member: judged.member }, "skipped"));
      if (!isFound(object)) throw cluster.failure(`forbids getting ${fullName(id)}`, "grant get on it");
      const member = memberOf(row, object);
      fleet.refresh(member);
      judged = await this.judge(member, new BatchReader(reader, true));
    }
  }

  /** Nothing if the workload has changed since it was judged. */
  private async tryToWrite(judged: Judged): Promise<RoundResult | undefined> {
    const { cluster, fleet, reader, maxRolling, unsaved, unwritten } = this.session;
    const { member, judgement, hold } = judged;
    if (!judgement) return resultOf(judged, "skipped");
    const { decision, patch } = judgement;
    if (decision.action === "restart" && !hold) {
      const rolling = new Set([...fleet.rolling(), ...this.pretended]);
      // One that is already rolling keeps its slot, so that the fix for a bad value gets through.
      if (rolling.size >= maxRolling && !rolling.has(member.key)) {
        const reason = `--max-rolling is ${maxRolling}, and that many restarts are unfinished`;
        return { ...resultOf(judged, "waiting", reason), isQueued: true };
      }
      if (unwritten) this.pretended.add(member.key);
    }

    if (patch && unwritten) unwritten.set(member.key, textAt(patch, "metadata", "annotations", SEEN) ?? "");
    const written = patch && !unwritten && (await patchWorkload(cluster, reader, member, patch));
    if (written === "conflict") return undefined;
    if (patch) unsaved.forget(member.key);
    if (written) fleet.refresh(memberOf(member.row, written));
    if (decision.action === "wait") return resultOf(judged, "waiting", decision.reason);
    if (decision.action === "none") return resultOf(judged, patch ? "recorded" : "unchanged");
    const result = resultOf(judged, hold ? "held" : "restarted", hold);
    const lost = written ? await createEvent(cluster, restartEvent(written, result.workload, cluster.now())) : [];
    return { ...result, diagnostics: [...result.diagnostics, ...lost] };
  }
}

export function runRound(
  session: Session,
  keys: readonly string[],
  onResult: (result: RoundResult) => void,
): Promise<void> {
  return new Round(session, onResult).run(keys.toSorted());
}
