// The rule of `sync`: from what is observed and the time to what to do. docs/sync.md has it as a table.
import { formatDuration } from "../duration.js";
import type { ObjectId } from "../names.js";
import type { SeenSource } from "./record.js";
import type { PodStarts } from "./times.js";

const SECOND = 1000;

/** A source had another view for a time, and is back at the recorded one. */
export interface Reverted {
  readonly since: number;
  /** How many keys the other view had. */
  readonly keys: number;
  /** When `--watch` first saw it back. */
  readonly noticedAt?: number;
}

export interface ObservedSource {
  readonly id: ObjectId;
  /** Its name in the record. */
  readonly name: string;
  /** The name of the pod template that reads it. */
  readonly template: string;
  /** Absent if it could not be read. */
  readonly live?: SeenSource;
  readonly recorded?: SeenSource;
  /** A required source or key does not exist. */
  readonly isGone?: boolean;
  /** How the template's stamp compares with the live view. A producer's stamp, or one with another key, is `opaque`. */
  readonly stamp: "matches" | "differs" | "opaque";
  readonly lastWrite?: number;
  /** When `--watch` first saw it as it is now. */
  readonly noticedAt?: number;
  /** When `--watch` saw the stamp move, if the view followed only later. */
  readonly stampAheadSince?: number | undefined;
  readonly reverted?: Reverted;
  /** The template's `rollstamp/synced`. */
  readonly synced?: string | undefined;
}

export interface Observed {
  readonly sources: readonly ObservedSource[];
  /** Absent if the pods are not known, which proves nothing. */
  readonly pods?: PodStarts;
  /** Why a new pod could not start. */
  readonly blocked?: string;
  /** Its controller is replacing its pods. */
  readonly isRolling: boolean;
  /** Its controller has made a pod from the present template. */
  readonly hasUpdatedPods: boolean;
  readonly pausePeriod?: number;
  readonly pausedAt?: number;
}

export interface Decision {
  readonly action: "none" | "wait" | "restart";
  /** The entries to store. After `wait`, a changed source keeps its old one. */
  readonly sources: ReadonlyMap<string, SeenSource>;
  readonly causes: readonly ObservedSource[];
  /** Why it waits. */
  readonly reason?: string;
  /** When to look again, even if nothing changes. */
  readonly until?: number;
  readonly pausedAt?: number;
}

interface Verdict {
  readonly source: ObservedSource;
  /** The entry to store if the workload is not restarted. */
  readonly entry: SeenSource | undefined;
  readonly change?: { readonly at: number; readonly awaitsDeploy: boolean };
  readonly lookAgainAt?: number;
}

/** A stamp may arrive just before its source, and has then moved to match it. Any later, and the pods missed it. */
function judgeSameView(
  source: ObservedSource,
  live: SeenSource,
  old: SeenSource,
  settle: number,
  now: number,
): Verdict {
  if (live.stamp === old.stamp || source.stamp === "matches") return { source, entry: { ...old, ...live } };
  const settledAt = (source.noticedAt ?? -Infinity) + settle;
  return now < settledAt ? { source, entry: old, lookAgainAt: settledAt } : { source, entry: live };
}

/** The kubelet reports a start after the fact, so a pod that looks unstarted may have just read the old content. */
function awaitsReport(pods: PodStarts, writtenBy: number, settledAt: number, now: number): boolean {
  return pods.oldestStarting <= writtenBy && now < settledAt;
}

/** Only a container that started while the source had the other view is worth a restart. */
function judgeRevert(
  source: ObservedSource,
  { pods, isRolling }: Observed,
  settle: number,
  now: number,
): Pick<Verdict, "change" | "lookAgainAt"> {
  const { live, reverted, lastWrite } = source;
  if (!live || !reverted || !pods) return {};
  const noticedAt = reverted.noticedAt ?? now;
  const write = live.keys < reverted.keys ? undefined : lastWrite;
  const endedBy = Math.min(write ?? Infinity, noticedAt);
  const at = write === undefined ? (reverted.noticedAt ?? -Infinity) : Math.min(write + SECOND, noticedAt);
  if (pods.all.some((start) => start >= reverted.since && start <= endedBy))
    return { change: { at, awaitsDeploy: isRolling && pods.earliestOfNewest > endedBy } };
  return awaitsReport(pods, endedBy, at + settle, now) ? { lookAgainAt: at + settle } : {};
}

/** A tie is no proof here: one apply often writes a workload and then its source, in the same second. */
function startedBeforeSource(
  { stampAheadSince = Infinity, noticedAt = Infinity }: ObservedSource,
  pods: PodStarts,
  writtenBy: number,
): boolean {
  const startedBy = pods.earliestOfNewest + SECOND;
  return startedBy > stampAheadSince && startedBy <= Math.min(writtenBy, noticedAt);
}

function judgeSource(source: ObservedSource, observed: Observed, settle: number, now: number): Verdict {
  const { pods, isRolling, hasUpdatedPods } = observed;
  const { live, recorded, lastWrite, noticedAt } = source;
  if (!live || !recorded) return { source, entry: recorded ?? live };
  if (source.isGone) return { source, entry: recorded };
  if (live.view === recorded.view)
    return { ...judgeSameView(source, live, recorded, settle, now), ...judgeRevert(source, observed, settle, now) };

  const readsOtherKeys = live.reads !== recorded.reads;
  // The server keeps no time for the removal of a key.
  const write = live.keys < recorded.keys && !readsOtherKeys ? undefined : lastWrite;
  const writtenBy = write ?? noticedAt ?? now;
  const changedAt =
    write === undefined ? (noticedAt ?? lastWrite ?? -Infinity) : Math.min(write + SECOND, noticedAt ?? now);
  const at = Math.min(changedAt, now);
  const mayHaveStarted = pods !== undefined && awaitsReport(pods, writtenBy, at + settle, now);

  const hasStampMoved = live.stamp !== recorded.stamp;
  const delivered: Verdict = { source, entry: { ...live, delivered: true } };
  if (hasStampMoved && source.stamp === "matches" && !(pods && startedBeforeSource(source, pods, writtenBy))) {
    const isUnsure = mayHaveStarted && source.stampAheadSince !== undefined;
    return isUnsure ? { source, entry: recorded, lookAgainAt: at + settle } : delivered;
  }
  if (pods && pods.earliest > writtenBy && !mayHaveStarted) return delivered;

  const isDeploy = readsOtherKeys || (hasStampMoved && source.stamp === "opaque");
  // The keys may have been written long before the deploy, and then no settle time covers its first moments.
  const isInTime = pods !== undefined && (pods.earliestOfNewest > writtenBy || (readsOtherKeys && !hasUpdatedPods));
  const awaitsDeploy = isDeploy && isRolling && isInTime;
  return { source, entry: recorded, change: { at, awaitsDeploy } };
}

function entriesOf(verdicts: readonly Verdict[], isRestarted: boolean): Map<string, SeenSource> {
  return new Map(
    verdicts.flatMap(({ source: { name, live }, entry, change }) => {
      const stored = isRestarted && change && live ? ({ ...live, delivered: true } as const) : entry;
      return stored ? [[name, stored] as const] : [];
    }),
  );
}

export function decide(observed: Observed, settle: number, now: number): Decision {
  const verdicts = observed.sources.map((source) => judgeSource(source, observed, settle, now));
  const changes = verdicts.flatMap(({ source, change }) => (change ? { source, ...change } : []));
  const causes = changes.map(({ source }) => source);
  const sources = entriesOf(verdicts, false);
  if (changes.length === 0) {
    const until = Math.min(...verdicts.map(({ lookAgainAt }) => lookAgainAt ?? Infinity));
    return { action: "none", sources, causes, until: Number.isFinite(until) ? until : undefined };
  }

  const { blocked, pausePeriod } = observed;
  const times = changes.map(({ at }) => at);
  const firstChange = Math.min(...times.map((at) => (Number.isFinite(at) ? at : now)));
  const pausedAt = pausePeriod ? (observed.pausedAt ?? firstChange) : undefined;
  const wait = (reason: string, until?: number): Decision => ({
    action: "wait",
    sources,
    causes,
    reason,
    until,
    pausedAt,
  });
  if (blocked) return wait(`a new pod could not start, as ${blocked}`);
  if (changes.every(({ awaitsDeploy }) => awaitsDeploy)) return wait("a deploy is replacing its old pods");
  const pauseEnds = pausePeriod && pausedAt !== undefined ? pausedAt + pausePeriod : -Infinity;
  if (now < pauseEnds) return wait(`its pause period of ${formatDuration(pausePeriod ?? 0)} has not passed`, pauseEnds);
  const settledAt = Math.max(...times) + settle;
  if (now < settledAt) return wait(`the settle time of ${formatDuration(settle)} has not passed`, settledAt);
  return { action: "restart", sources: entriesOf(verdicts, true), causes };
}
