import { targets as listTargets } from "../../commands/targets.js";
import { targetsText } from "../../formats/inventory.js";
import type { Command } from "../command.js";
import { flag, listFlag } from "../flags.js";
import { present } from "../present.js";

export const targets: Command = {
  summary: "list the targets as a tree, with what could not be examined",
  flags: [
    listFlag("--target <name>", "list only these targets or clusters"),
    flag("--discover", "list the Flux and Argo CD targets too (the default if the config lists none)"),
  ],
  groups: ["scope", "rendering", "policy", "output"],
  formats: ["text", "json"],
  examples: ["rollstamp targets", "rollstamp targets --offline --format json"],
  async run(options, { format }) {
    const found = await listTargets({ ...options, discoverByDefault: true, otherwise: "nothing" });
    // The usual hint is to name folders, which this command does not take.
    const hint = "to find its charts, overlays and manifests, run: rollstamp init";
    const diagnostics = found.diagnostics.map((each) => (each.code === "no-manifests" ? { ...each, hint } : each));
    const report = { ...found, diagnostics };
    return present({ report, text: () => targetsText(report) }, format);
  },
};
