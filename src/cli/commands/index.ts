// The commands, in the order of the help.
import type { CommandTable } from "../command.js";

export const COMMANDS: CommandTable = {
  stamp: async () => (await import("./stamp.js")).stamp,
  "argocd-plugin": async () => (await import("./argocd-plugin.js")).argocdPlugin,
  check: async () => (await import("./check.js")).check,
  graph: async () => (await import("./graph.js")).graph,
  plan: async () => (await import("./plan.js")).plan,
  init: async () => (await import("./init.js")).init,
  targets: async () => (await import("./targets.js")).targets,
  verify: async () => (await import("./verify.js")).verify,
  sync: async () => (await import("./sync.js")).sync,
  rollout: async () => (await import("./rollout.js")).rollout,
  migrate: async () => (await import("./migrate.js")).migrate,
  prune: async () => (await import("./prune.js")).prune,
  completion: async () => (await import("./completion.js")).completion(COMMANDS),
};
