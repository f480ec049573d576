// Which workloads `--watch` must judge next. It holds names, digests and times, and no value.
import { getOrAdd } from "../collections.js";
import type { Wanted } from "../graph/resolve.js";
import { idKey } from "../names.js";
import { goRegex } from "../regex.js";
import type { ObservedSource } from "./decide.js";
import type { NamePattern } from "./scope.js";

const FIRST_RETRY = 1000;
const LONGEST_RETRY = 60_000;
const MOST_FRESH_STARTS = 3;
const PAUSE_IF_CONTESTED = 60_000;

export interface Followed {
  readonly namespace: string;
  readonly reads: readonly Wanted[];
  readonly patterns: readonly NamePattern[];
}

export class Agenda {
  private readonly due = new Map<string, number>();
  /** Those that wait for a free slot, longest first. */
  private readonly queue = new Set<string>();
  private readonly failures = new Map<string, number>();
  private readonly freshStarts = new Map<string, { count: number; at: number; pausedUntil: number }>();
  private readonly reads = new Map<string, readonly string[]>();
  private readonly readers = new Map<string, Set<string>>();
  private readonly matchers = new Map<string, (source: Wanted) => boolean>();
  private readonly regexes = new Map<string, ReturnType<typeof goRegex>>();
  private readonly noticed = new Map<string, Map<string, number>>();
  /** Matched with their readers only between rounds, as a round changes who reads what. */
  private readonly written = new Map<string, Wanted>();

  /** The earlier time wins. */
  schedule(key: string, at = 0): void {
    this.due.set(
      key,
      Math.max(Math.min(at, this.due.get(key) ?? Infinity), this.freshStarts.get(key)?.pausedUntil ?? 0),
    );
  }

  enqueue(key: string): void {
    this.queue.add(key);
  }

  retry(key: string, now: number): void {
    const count = this.failures.get(key) ?? 0;
    this.failures.set(key, count + 1);
    this.schedule(key, now + Math.min(FIRST_RETRY * 2 ** count, LONGEST_RETRY));
  }

  succeeded(key: string): void {
    this.failures.delete(key);
  }

  /** Counts a record that was made afresh. If that keeps happening, another writer undoes it, and must not be fought. */
  pauseIfContested(key: string, now: number): boolean {
    const before = this.freshStarts.get(key);
    const count = before && now - before.at < 2 * PAUSE_IF_CONTESTED ? before.count + 1 : 1;
    const isContested = count >= MOST_FRESH_STARTS;
    this.freshStarts.set(key, { count, at: now, pausedUntil: isContested ? now + PAUSE_IF_CONTESTED : 0 });
    if (isContested) this.schedule(key);
    return isContested;
  }

  sourceWritten(source: Wanted): void {
    this.written.set(idKey(source), source);
  }

  follow(key: string, { namespace, reads, patterns }: Followed): void {
    this.unfollow(key);
    this.reads.set(key, reads.map(idKey));
    for (const source of reads) getOrAdd(this.readers, idKey(source), () => new Set()).add(key);
    if (patterns.length === 0) return;
    const fits = ({ kind, pattern }: NamePattern, source: Wanted): boolean =>
      kind === source.kind && Boolean(getOrAdd(this.regexes, pattern, () => goRegex(`^${pattern}$`))?.(source.name));
    this.matchers.set(key, (source) => source.namespace === namespace && patterns.some((each) => fits(each, source)));
  }

  forget(key: string): void {
    this.unfollow(key);
    for (const each of [this.due, this.queue, this.failures, this.freshStarts, this.noticed]) each.delete(key);
  }

  /** Adds to each source that differs from its record the time when it was first seen so. */
  notice(key: string, sources: readonly ObservedSource[], now: number): ObservedSource[] {
    const [before, times] = [this.noticed.get(key), new Map<string, number>()];
    const timed = sources.map((source) => {
      const { name, live, recorded } = source;
      if (!live || !recorded || (live.view === recorded.view && live.stamp === recorded.stamp)) return source;
      const stampOnly = `${name} ${recorded.view} stamp ${live.stamp}`;
      const state = live.view === recorded.view ? stampOnly : `${name} ${recorded.view} view ${live.view}`;
      times.set(state, before?.get(state) ?? now);
      const stampAheadSince = state === stampOnly ? undefined : before?.get(stampOnly);
      if (stampAheadSince !== undefined) times.set(stampOnly, stampAheadSince);
      return { ...source, noticedAt: times.get(state), stampAheadSince };
    });
    if (times.size > 0) this.noticed.set(key, times);
    else this.noticed.delete(key);
    return timed;
  }

  /** Removes and gives those whose time has come, and as many from the queue as there are free slots. */
  take(now: number, freeSlots: () => number): string[] {
    for (const [key, source] of this.written) {
      for (const reader of this.readers.get(key) ?? []) this.schedule(reader);
      for (const [reader, matches] of this.matchers) if (matches(source)) this.schedule(reader);
    }
    this.written.clear();
    const admitted = this.queue.size > 0 ? [...this.queue].slice(0, Math.max(0, freeSlots())) : [];
    const keys = new Set([...admitted, ...[...this.due].flatMap(([key, at]) => (at <= now ? key : []))]);
    for (const key of keys) for (const each of [this.due, this.queue]) each.delete(key);
    return [...keys];
  }

  nextTime(): number {
    return [...this.due.values()].reduce((first, at) => Math.min(first, at), Infinity);
  }

  unfollow(key: string): void {
    for (const source of this.reads.get(key) ?? []) {
      const readers = this.readers.get(source);
      if (readers?.delete(key) && readers.size === 0) this.readers.delete(source);
    }
    this.reads.delete(key);
    this.matchers.delete(key);
  }
}
