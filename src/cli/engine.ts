/**
 * A run is over in seconds, and Node 20 spends more of it on inlining functions than the inlined code wins back.
 * The executable has another engine, which scripts/executable.mjs tunes.
 */
export function tuneEngine(): void {
  if (process.versions.bun === undefined) process.getBuiltinModule("node:v8").setFlagsFromString("--no-turbo-inlining");
}
