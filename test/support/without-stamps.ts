/** The value with no stamps, and none of the maps that they may have needed. */
export function withoutStamps(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(withoutStamps);
  const isSpare = ([key, inner]) => ["annotations", "metadata"].includes(key) && Object.keys(inner ?? {}).length === 0;
  const entries = Object.entries(value).filter(([key]) => !/^(configmap|secret)\.rollstamp\//.test(key));
  return Object.fromEntries(
    entries.map(([key, inner]) => [key, withoutStamps(inner)]).filter((entry) => !isSpare(entry)),
  );
}
