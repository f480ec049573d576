import { quotedEnd } from "../documents/scalar-text.js";
import { split, textOf } from "../documents/split.js";
import { quote } from "./print.js";
import { type Edit, splice } from "./splice.js";

/** After a `---`, kubectl reads JSON as YAML, which has no `\/`, no surrogate escapes and more line breaks. */
function asYaml(json: string): string {
  const edits: Edit[] = [];
  for (let start = json.indexOf('"'); start !== -1;) {
    const end = quotedEnd(json, start);
    const text = json.slice(start, end);
    if (/\\[/u]|[\x7f-\x9f\u2028\u2029]/.test(text)) {
      edits.push({ start, end, text: quote(Buffer.from(JSON.parse(text) as string).toString()) });
    }
    start = json.indexOf('"', end);
  }
  return splice(json, edits);
}

/** Several files as one stream that kubectl reads as it would read each. A single one stays as it is. */
export function joinStreams(texts: readonly string[]): string {
  if (texts.length === 1) return texts[0] ?? "";
  const files = texts.map((written) => {
    const text = written.replace(/^\ufeff/, "");
    const documents = /^\s*\{/.test(text) ? split({ name: "", text }) : [];
    const json = documents.filter(({ dialect }) => dialect === "json");
    return { text, json, isJson: json.length > 0 && json.length === documents.length && !text.includes("\n---") };
  });
  const ended = (text: string): string => (text.endsWith("\n") ? text : `${text}\n`);
  if (files.every(({ isJson }) => isJson)) return files.map(({ text }) => ended(text)).join("");
  return files
    .map(({ text, json }) => {
      const yaml = json.map((document) => asYaml(textOf(document))).join("\n---\n") + text.slice(json.at(-1)?.end ?? 0);
      return ended(yaml.startsWith("---") ? yaml : `---\n${yaml}`);
    })
    .join("");
}
