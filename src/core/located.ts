import { type Place, positionOf } from "./input.js";
import type { ObjectId } from "./names.js";

/** An object as reports name it. */
export interface Located extends ObjectId {
  readonly file: string;
  readonly line: number;
  readonly target?: string;
  readonly cluster?: string;
  /** In a plan: another workload of its target or cluster has the same kind, namespace and name. */
  readonly hasNamesake?: boolean;
}

export function located({ id, place }: { readonly id: ObjectId; readonly place: Place | undefined }): Located {
  const { file, line } = place ? positionOf(place) : { file: "", line: 0 };
  const { kind, namespace, name } = id;
  return { kind, namespace, name, file, line, ...scopeOf(place?.input ?? {}) };
}

/** Only the fields that have a value, as reports leave out the others. */
export function scopeOf({ target, cluster }: Pick<Located, "target" | "cluster">): Pick<Located, "target" | "cluster"> {
  return { ...(target !== undefined && { target }), ...(cluster !== undefined && { cluster }) };
}
