import type { Diagnostic } from "../core/diagnostic.js";
import { shortName } from "../core/names.js";
import { type CheckReport, describeChanges } from "../core/check/report.js";
import type { GraphObject } from "../core/graph-report/report.js";
import type { Cause, PlanReport, Restart } from "../core/plan/report.js";
import type { FieldDifference } from "../core/plan/template-diff.js";
import { counted, inert, visible } from "./terminal.js";
import { planHeadline, titleOf, UNSTABLE_HEADING } from "./text.js";

/** Markdown in pieces that each stand alone, so that a report can be cut to size between them. */
export type Blocks = readonly string[];

/** Text that stays text: no markup, HTML, link, mention or table border. */
export function code(text: string): string {
  if (/^\w[\w ./:,=[\]-]*$/.test(text) && !text.includes("::")) return `\`${text}\``;
  return `<code>${visible(text).replace(/[^A-Za-z\d ,/\xa0-\uffff-]/g, (character) => `&#${character.charCodeAt(0)};`)}</code>`;
}

export function table(head: readonly string[], rows: readonly (readonly string[])[]): Blocks {
  if (rows.length === 0) return [];
  const row = (cells: readonly string[]): string => `| ${cells.join(" | ")} |\n`;
  return [`\n${row(head)}${row(head.map(() => "---"))}`, ...rows.map(row)];
}

export function fit(blocks: Blocks, mostBytes = Infinity): string {
  const notice = "\n\n_This report is cut short to fit. The job's log has all of it._\n";
  const whole = blocks.join("");
  if (Buffer.byteLength(whole) <= mostBytes) return whole;
  let room = mostBytes - notice.length;
  return blocks.filter((block) => (room -= Buffer.byteLength(block)) >= 0).join("") + notice;
}

export function diagnosticsMarkdown(diagnostics: readonly Diagnostic[]): Blocks {
  const rows = diagnostics.map(({ severity, code: name, message, hint, file, line }) => [
    `${severity} ${code(name)}`,
    file ? code(`${file}:${line}`) : "",
    code(`${message}; ${hint}`),
  ]);
  return table(["Diagnostic", "Place", "What is wrong"], rows);
}

export function checkMarkdown({ stale, diagnostics }: CheckReport, written = false): Blocks {
  const count = counted(stale.length, "workload");
  const headline =
    stale.length === 0 ? "All stamps are up to date" : written ? `Stamped ${count}` : `${count} with stale stamps`;
  const rows = stale.map((each) => [
    code(titleOf(each)),
    code(`${each.file}:${each.line}`),
    code(describeChanges(each)),
  ]);
  return [
    `### rollstamp: ${headline}\n`,
    ...table(["Workload", "Place", "Stamps"], rows),
    ...diagnosticsMarkdown(diagnostics),
  ];
}

function fieldMarkdown({ field, before, after }: FieldDifference): string {
  const values = [before, after].map((value) => (value === undefined ? "none" : code(value)));
  return before === undefined && after === undefined ? code(field) : `${code(field)}: ${values.join(" → ")}`;
}

const MOST_ITEMS = 20;

function causeMarkdown({ source, changes = [], fields = [] }: Cause): string {
  const items = source ? changes.map(({ key, change }) => `${code(key)} ${change}`) : fields.map(fieldMarkdown);
  const shown =
    items.length > MOST_ITEMS ? [...items.slice(0, MOST_ITEMS), `${items.length - MOST_ITEMS} more`] : items;
  return `${source ? code(shortName(source)) : "pod template"}: ${shown.join(", ")}`;
}

function restartTable(restarts: readonly Restart[]): Blocks {
  const rows = restarts.map((restart) => [
    code(titleOf(restart)) + (restart.held ? `<br>**will not roll by itself**: ${restart.held}` : ""),
    restart.causes.map(causeMarkdown).join("<br>"),
  ]);
  return table(["Workload", "Because of"], rows);
}

/** Each changed value once, however many workloads read it. */
function diffBlocks(restarts: readonly Restart[]): Blocks {
  const blocks = restarts.flatMap(({ causes, target }) =>
    causes.flatMap(({ source, changes = [] }) =>
      changes.flatMap(({ key, diff }) => {
        if (!source || !diff) return [];
        const body = diff.map(inert).join("\n");
        const fence = "`".repeat(Math.max(2, ...(body.match(/`+/g) ?? []).map((run) => run.length)) + 1);
        return `\n${code(titleOf({ ...source, target }))}, key ${code(key)}:\n\n${fence}diff\n${body}\n${fence}\n`;
      }),
    ),
  );
  return [...new Set(blocks)];
}

export function planMarkdown(report: PlanReport): Blocks {
  const { restarts, unstable, created, deleted, diagnostics } = report;
  const section = (heading: string, body: Blocks): Blocks => (body.length > 0 ? [`\n#### ${heading}\n`, ...body] : []);
  const list = (objects: readonly GraphObject[]): Blocks => objects.map((object) => `- ${code(titleOf(object))}\n`);
  return [
    `### rollstamp: ${planHeadline(report)}\n`,
    ...restartTable(restarts),
    ...section("Created", list(created)),
    ...section("Deleted", list(deleted)),
    ...section(UNSTABLE_HEADING, restartTable(unstable)),
    ...diffBlocks(restarts),
    ...diagnosticsMarkdown(diagnostics),
  ];
}
