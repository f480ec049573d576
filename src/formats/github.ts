import type { Diagnostic } from "../core/diagnostic.js";
import { isFileName } from "../core/input.js";
import { inert } from "./terminal.js";

function escapeData(text: string): string {
  return inert(text.replace(/[%\r\n]/g, encodeURIComponent));
}

function escapeProperty(text: string): string {
  return escapeData(text).replace(/[:,]/g, encodeURIComponent);
}

export function workflowCommand(
  name: string,
  message: string,
  properties: Readonly<Record<string, string | number>> = {},
): string {
  const pairs = Object.entries(properties).map(([key, value]) => `${key}=${escapeProperty(String(value))}`);
  return `::${[name, pairs.join(",")].join(" ").trimEnd()}::${escapeData(message)}\n`;
}

export function annotations(diagnostics: readonly Diagnostic[], coverage?: string): string {
  const commands = diagnostics
    .map(({ severity, code, message, hint, file, line, column }) => {
      const title = `rollstamp ${code}`;
      if (isFileName(file)) return workflowCommand(severity, `${message}; ${hint}`, { file, line, col: column, title });
      return workflowCommand(severity, `${file ? `${file}:${line}: ` : ""}${message}; ${hint}`, { title });
    })
    .join("");
  return coverage === undefined ? commands : commands + workflowCommand("notice", coverage, { title: "rollstamp" });
}
