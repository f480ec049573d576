// GitLab's Code Quality report: https://docs.gitlab.com/ci/testing/code_quality/#code-quality-report-format
import { createHash } from "node:crypto";
import type { Diagnostic } from "../core/diagnostic.js";
import { isFileName } from "../core/input.js";
import { json } from "./json.js";

const SEVERITIES = { error: "major", warning: "minor" };

export function codeQuality(diagnostics: readonly Diagnostic[]): string {
  const seen = new Map<string, number>();
  const findings = diagnostics.map(({ severity, code, message, hint, file, line }) => {
    // GitLab shows one finding for each fingerprint, and takes a new fingerprint for a new finding.
    // So equal findings are numbered, and the line, which moves with any edit above it, is left out.
    const identity = JSON.stringify([code, file, message]);
    const earlier = seen.get(identity) ?? 0;
    seen.set(identity, earlier + 1);
    const hasFile = isFileName(file);
    return {
      description: `${file && !hasFile ? `${file}:${line}: ` : ""}${message}; ${hint}`,
      check_name: code,
      fingerprint: createHash("sha256").update(`${identity}${earlier}`).digest("hex"),
      severity: SEVERITIES[severity],
      // A finding must have a location, so one without a file points to the root.
      location: hasFile ? { path: file, lines: { begin: line || 1 } } : { path: ".", lines: { begin: 1 } },
    };
  });
  return json(findings);
}
