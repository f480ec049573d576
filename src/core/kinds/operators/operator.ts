import type { CustomKind } from "../declaration.js";

/** A kind whose operator builds the pods. Each row is confirmed in that operator's source. */
export interface OperatorKind extends CustomKind {
  readonly versions: readonly string[];
  /** The operator's repository on GitHub. */
  readonly repository: string;
  /** The file there that hands the annotations to the pods. */
  readonly file: string;
  /** What the operator does when one of those annotations changes. */
  readonly onChange: string;
}

export const ROLLS = "rolls the pods";
