import type { Diagnostic } from "../core/diagnostic.js";
import { json } from "./json.js";

// GitHub refuses a run with more.
const MOST_RESULTS = 25_000;

function locationOf({ file, line, column }: Diagnostic): object {
  // Code scanning refuses a result with no location, so one that has none points to the root.
  const uri = file.split(/[\\/]/).map(encodeURIComponent).join("/") || ".";
  return {
    physicalLocation: { artifactLocation: { uri }, region: { startLine: line || 1, startColumn: column || 1 } },
  };
}

/** Errors are kept before warnings, and one result tells of the rest. */
function withinLimit(all: readonly Diagnostic[]): readonly Diagnostic[] {
  if (all.length <= MOST_RESULTS) return all;
  const sorted = ["error", "warning"].flatMap((level) => all.filter(({ severity }) => severity === level));
  const kept = sorted.slice(0, MOST_RESULTS - 1);
  const message = `${all.length - kept.length} more results are left out, as GitHub takes at most ${MOST_RESULTS}`;
  const hint = "use --format json to see them all";
  return [{ severity: "warning", code: "limit", message, hint, file: "", line: 0, column: 0 }, ...kept];
}

/** SARIF 2.1.0. Square brackets in a message would make a link, and a backslash is their escape. */
export function sarif(all: readonly Diagnostic[], version: string, coverage?: string): string {
  const diagnostics = withinLimit(all);
  const rules = [...new Set(diagnostics.map(({ code }) => code))].map((id) => ({ id, shortDescription: { text: id } }));
  const results = diagnostics.map((diagnostic) => ({
    ruleId: diagnostic.code,
    level: diagnostic.severity,
    message: { text: `${diagnostic.message}; ${diagnostic.hint}`.replace(/[[\]\\]/g, "\\$&") },
    locations: [locationOf(diagnostic)],
  }));
  const invocations = coverage && [
    { executionSuccessful: true, toolExecutionNotifications: [{ level: "note", message: { text: coverage } }] },
  ];
  return json({
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "rollstamp", version, rules } }, results, invocations }],
  });
}
