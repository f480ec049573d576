// The report of `stamp --write`.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { CommandOptions } from "../commands/load.js";
import type { Written } from "../commands/stamp.js";
import { checkMarkdown } from "../formats/markdown.js";
import { shellWord } from "../formats/terminal.js";
import type { Outcome } from "./outcome.js";
import { present } from "./present.js";

function skippedTargets({ project: { config }, paths, targetNames }: CommandOptions): string[] {
  const names = (paths.length > 0 ? [] : (config.targets ?? []))
    .filter((target) => !target.paths && target.patch === undefined && (targetNames?.includes(target.name) ?? true))
    .map(({ name }) => name);
  const why = "a rendered target with no patch file is stamped when it is deployed (docs/config.md)";
  return names.length > 0 ? [`nothing is written for ${names.join(", ")}: ${why}`] : [];
}

export function written(report: Written, options: CommandOptions, format: string | undefined): Outcome {
  const { tracked, cwd } = options;
  const { files, stale } = report;
  const done = files.length > 0;
  const summary = { workloads: done ? stale : [], findings: [], markdown: checkMarkdown(report, done) };
  const notes = [
    ...skippedTargets(options),
    ...files.map((file) => `${existsSync(resolve(cwd, file)) ? "stamped" : "removed"} ${file}`),
    ...(done && tracked ? [`Now run: git add -- ${files.map(shellWord).join(" ")}`] : []),
  ];
  return present({ report, notes, summary, text: () => "" }, format);
}
