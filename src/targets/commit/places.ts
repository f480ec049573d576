import { applicationPatchesPlace, helmValuesPlace } from "./argocd.js";
import { fluxPatchesPlace, helmReleasePlace } from "./flux.js";
import { overlayPlace } from "./overlay.js";
import { ownFilePlace, sharedFilePlace } from "./own-file.js";
import type { StampPlace } from "./place.js";

/** Nearest first. A workload's stamps go to the first place that takes them and passes the proof. */
export const PLACES: readonly StampPlace[] = [
  ownFilePlace,
  helmReleasePlace,
  helmValuesPlace,
  overlayPlace,
  fluxPatchesPlace,
  applicationPatchesPlace,
  sharedFilePlace,
];
