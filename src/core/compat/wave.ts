// Wave's annotations, which it reads from the workload's own metadata.
import type { Annotations } from "../objects/manifest.js";
import { type Reference, wholeSource } from "../objects/references.js";
import type { Place } from "../input.js";

export const WAVE_SWITCH = "wave.pusher.com/update-on-config-change";
export const WAVE_HASH = "wave.pusher.com/config-hash";

const EXTRAS = [
  { kind: "ConfigMap", holder: "wave.pusher.com/extra-configmaps" },
  { kind: "Secret", holder: "wave.pusher.com/extra-secrets" },
] as const;

export function usesWave(annotations: Annotations): boolean {
  return annotations[WAVE_SWITCH] === "true";
}

/** Wave trims nothing, drops an entry with two slashes, and takes every extra as optional. */
export function waveExtras(annotations: Annotations, place: Place | undefined): Reference[] {
  if (!usesWave(annotations)) return [];
  return EXTRAS.flatMap(({ kind, holder }) =>
    (annotations[holder]?.split(",") ?? []).flatMap((entry) => {
      const [first, second, ...more] = entry.split("/");
      if (!first || second === "" || more.length > 0) return [];
      const source = second === undefined ? { kind, name: first } : { kind, namespace: first, name: second };
      return wholeSource(source, { via: "annotation", holder, place, optional: true });
    }),
  );
}
