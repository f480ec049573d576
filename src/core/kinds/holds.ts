// The holds that several kinds share.
import type { HoldDeclaration } from "./declaration.js";

export function paused(field: string): HoldDeclaration {
  return { field, is: [true], reason: "it is paused", remedy: `resume it (${field})` };
}

export function partition(field: string): HoldDeclaration {
  return { field, above: 0, reason: "its partition holds pods back", remedy: `lower ${field} to 0` };
}

export function onDelete(field: string): HoldDeclaration {
  const remedy = "delete its pods, or use RollingUpdate";
  return { field, is: ["OnDelete"], reason: "its update strategy is OnDelete", remedy };
}
