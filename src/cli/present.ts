import type { Coverage } from "../core/coverage/report.js";
import type { Diagnostic } from "../core/diagnostic.js";
import { coverageLine } from "../formats/coverage.js";
import { annotations } from "../formats/github.js";
import { codeQuality } from "../formats/gitlab.js";
import { json } from "../formats/json.js";
import { fit } from "../formats/markdown.js";
import { sarif } from "../formats/sarif.js";
import type { Outcome, Summary } from "./outcome.js";
import { VERSION } from "./version.js";

export interface Presentation {
  readonly report: { readonly diagnostics: readonly Diagnostic[] } | Coverage;
  readonly text: () => string;
  readonly summary?: Summary;
  /** The report holds a finding. */
  readonly failed?: boolean | undefined;
}

export function present({ report, text, summary, failed }: Presentation, format: string | undefined): Outcome {
  const located = [...(summary?.findings ?? []), ...report.diagnostics];
  const coverage = "examined" in report && "unexamined" in report ? coverageLine(report) : undefined;
  const formats: Readonly<Record<string, () => string>> = {
    json: () => json(report),
    markdown: () => fit(summary?.markdown ?? []),
    github: () => annotations(located, coverage),
    gitlab: () => codeQuality(located),
    sarif: () => sarif(located, VERSION, coverage),
  };
  return {
    output: (formats[format ?? ""] ?? text)(),
    diagnostics: report.diagnostics,
    status: failed ? 1 : 0,
    summary,
  };
}
