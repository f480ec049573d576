// What the core is told about files that a renderer has yet to work on.
import type { Input } from "../input.js";
import type { ObjectId } from "../names.js";
import type { Source } from "../objects/source.js";

/** A file that holds no manifests until it is rendered. */
export interface SkippedFile {
  readonly input: Input;
  /** Ends the sentence "it is …". */
  readonly what: string;
  readonly hint: string;
  /** It only looks like a template, so it may be a manifest with a mistake. */
  readonly isGuess?: boolean;
}

/** A step of a later build that decides a source's content. */
export interface PendingChange {
  readonly how: "generated" | "patched";
  /** Ends the sentence "the source is skipped, as …". */
  readonly reason: string;
  readonly hint: string;
}

export interface Lookup {
  readonly wanted: ObjectId;
  /** The input that holds the reference. */
  readonly from: Input | undefined;
  readonly source: Source | undefined;
  /** Two sources that the reference may mean. */
  readonly tie: readonly [Source, Source] | undefined;
}

export interface Unrendered {
  /** Inputs that are not to be read as manifests. */
  readonly setAside: ReadonlySet<Input>;
  /** The inputs among `setAside` that the user must hear of. */
  readonly skipped: readonly SkippedFile[];
  /** The other files that steer a build, such as kustomizations and a chart's values. Only a plan needs them. */
  readonly buildFiles: () => readonly SkippedFile[];
  readonly pendingChange: (lookup: Lookup) => PendingChange | undefined;
  /** Whether a deployer will fill in each `${NAME}` of this file. */
  readonly isSubstituted: (input: Input) => boolean;
}

export const ALL_RENDERED: Unrendered = {
  setAside: new Set(),
  skipped: [],
  buildFiles: () => [],
  pendingChange: () => undefined,
  isSubstituted: () => false,
};
