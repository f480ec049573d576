// A source's first view is what a rotation is measured against. It is kept here until a record holds it, as the
// record's patch often meets a conflict: a new workload's controller is busy writing its status.
import type { ObservedSource } from "./decide.js";
import type { SeenSource } from "./record.js";

export class UnsavedViews {
  private readonly byWorkload = new Map<string, Map<string, SeenSource>>();

  /** Gives each source that has no record the view that an earlier judgement found. */
  recall(key: string, sources: readonly ObservedSource[]): ObservedSource[] {
    const [before, after] = [this.byWorkload.get(key), new Map<string, SeenSource>()];
    const completed = sources.map((source) => {
      if (source.recorded) return source;
      const earlier = before?.get(source.name);
      const first = earlier ?? source.live;
      if (first) after.set(source.name, first);
      return earlier ? { ...source, recorded: earlier } : source;
    });
    if (after.size > 0) this.byWorkload.set(key, after);
    else this.byWorkload.delete(key);
    return completed;
  }

  /** The record was written, or the workload is gone. */
  forget(key: string): void {
    this.byWorkload.delete(key);
  }
}
