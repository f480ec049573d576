// The fields that rollstamp may write. A committed patch that held any other would hide later edits of it.
import { WAVE_HASH } from "../compat/wave.js";
import { equal } from "../value.js";
import { PARTITION, STRATEGY_TYPE } from "./canary-hold.js";
import type { FieldChange } from "../field-change.js";
import { isChecksum } from "../compat/checksums.js";
import { parseStampKey } from "./name.js";

export function isOwnedChange({ path, value }: FieldChange): boolean {
  const key = String(path.at(-1));
  if (parseStampKey(key) || key === WAVE_HASH) return true;
  return (value === undefined && isChecksum(key)) || equal(path, PARTITION) || equal(path, STRATEGY_TYPE);
}
