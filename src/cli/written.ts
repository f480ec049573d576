// The report of `stamp --write`.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { CommandOptions } from "../commands/load.js";
import type { Written } from "../commands/stamp.js";
import { checkMarkdown } from "../formats/markdown.js";
import { shellWord } from "../formats/terminal.js";
import type { Outcome } from "./outcome.js";
import { present } from "./present.js";

export function written(report: Written, { tracked, cwd }: CommandOptions, format: string | undefined): Outcome {
  const { files, stale } = report;
  const done = files.length > 0;
  const summary = { workloads: done ? stale : [], findings: [], markdown: checkMarkdown(report, done) };
  const notes = [
    ...files.map((file) => `${existsSync(resolve(cwd, file)) ? "stamped" : "removed"} ${file}`),
    ...(done && tracked ? [`Now run: git add -- ${files.map(shellWord).join(" ")}`] : []),
  ];
  return present({ report, notes, summary, text: () => "" }, format);
}
