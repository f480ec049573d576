// The changes that `--watch` has seen and not acted on, in case they are reverted. No record holds them.
import type { ObservedSource, Reverted } from "./decide.js";

const SECOND = 1000;

interface Sighting extends Reverted {
  /** The recorded view and the last restart. Once either moves, some run has dealt with the change. */
  readonly basis: string;
}

function nextSighting(source: ObservedSource, known: Sighting | undefined, now: number): Sighting | undefined {
  const { live, recorded, lastWrite, synced = "" } = source;
  if (!recorded) return undefined;
  const basis = `${recorded.view} ${synced}`;
  const before = known?.basis === basis ? known : undefined;
  if (!live || source.isGone || live.reads !== recorded.reads) return before;
  if (live.view === recorded.view) return before && { ...before, noticedAt: before.noticedAt ?? now };
  // The server keeps no time for the removal of a key.
  const write = (live.keys < recorded.keys ? undefined : lastWrite) ?? now - (now % SECOND);
  return { basis, since: before?.since ?? write, keys: live.keys };
}

export class Reverts {
  private readonly sightings = new Map<string, Map<string, Sighting>>();

  /** Marks each source that is back at its recorded view. */
  notice(key: string, sources: readonly ObservedSource[], now: number): ObservedSource[] {
    const [before, after] = [this.sightings.get(key), new Map<string, Sighting>()];
    const marked = sources.map((source) => {
      const sighting = nextSighting(source, before?.get(source.name), now);
      if (sighting) after.set(source.name, sighting);
      return sighting?.noticedAt === undefined ? source : { ...source, reverted: sighting };
    });
    if (after.size > 0) this.sightings.set(key, after);
    else this.sightings.delete(key);
    return marked;
  }

  /** The workload was restarted, or needs no restart. */
  settled(key: string): void {
    const sightings = this.sightings.get(key);
    for (const [name, { noticedAt }] of sightings ?? []) if (noticedAt !== undefined) sightings?.delete(name);
  }

  forget(key: string): void {
    this.sightings.delete(key);
  }
}
