import type { CustomKind } from "../declaration.js";

export const OPERATOR_KINDS: readonly CustomKind[] = [];
