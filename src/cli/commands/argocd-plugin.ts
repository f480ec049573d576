import { renderForArgocd } from "../../commands/argocd-plugin.js";
import type { Command } from "../command.js";

export const argocdPlugin: Command = {
  summary: "render and stamp the current folder for Argo CD's plugin server",
  hidden: true,
  flags: [],
  groups: ["scope", "rendering", "policy", "output"],
  formats: [],
  examples: ["rollstamp argocd-plugin"],
  async run(options) {
    const { output, diagnostics } = await renderForArgocd(options, process.env);
    return { output: options.strict && diagnostics.length > 0 ? "" : output, diagnostics, status: 0 };
  },
};
