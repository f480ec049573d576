// Puts a new value in place of a node, in the style of the node's surroundings.
import type { Entry, Mapping, Node, Sequence } from "../documents/tree.js";
import { isEmpty, isFields, type Value } from "../value.js";
import { needsLines, replaceInBlock } from "./block.js";
import { itemStyleOf, styleOf } from "./flow.js";
import { type BlockStyle, type FlowStyle, printFlow, printItem, YAML_FLOW } from "./print.js";
import { columnOf, type Edit, insert, lineEnd } from "./splice.js";

/** Where a node stands: under a key, in a list, or at the root if it has neither. */
export interface Site {
  readonly under?: { readonly mapping: Mapping; readonly entry: Entry };
  readonly within?: { readonly list: Sequence; readonly site: Site };
  readonly step: number;
}

export function flowStyleAt(text: string, { under, within }: Site): FlowStyle {
  if (under?.mapping.flow) return styleOf(text, under.mapping, under.entry);
  return within?.list.flow ? itemStyleOf(text, within.list, flowStyleAt(text, within.site)) : YAML_FLOW;
}

export function replaceNode(text: string, node: Node, want: Value, site: Site, style: BlockStyle): Edit[] {
  const { under, within } = site;
  const isLeaf = node.type === "scalar" || node.type === "alias";
  const isBlock = !isLeaf && !node.flow;
  const takesLines = needsLines(want, style) || (isLeaf && isFields(want) && !isEmpty(want));
  // A style with no dashes prints a copy of what an alias stood for.
  const isCopy = !style.dashIndent;
  if (under && !under.mapping.flow && (takesLines || (isBlock && !isCopy))) {
    return replaceInBlock(text, under.entry, want, under.mapping.indent, style);
  }
  const gap = node.start === node.end ? " " : "";
  if (!under && !isCopy && (within ? !within.list.flow && (takesLines || isBlock) : isBlock)) {
    const printed = gap + printItem(want, columnOf(text, node.start) + gap.length, style);
    const comment = text.slice(node.end, lineEnd(text, node.end));
    const firstLineEnd = lineEnd(printed, 0);
    const replacement = printed.slice(0, firstLineEnd) + comment + printed.slice(firstLineEnd);
    return [{ start: node.start, end: node.end + comment.length, text: replacement }];
  }
  const printed = printInPlace(text, node, want, flowStyleAt(text, site));
  // In `{a, b}` the keys have no colon yet.
  const colon = under && text[under.entry.colonEnd - 1] !== ":" ? ":" : "";
  if (gap) return [insert(node.start, colon + gap + printed)];
  // A block list may stand at its key's own indentation, where flow text may not.
  return [{ start: node.start, end: node.end, text: isBlock && node.type === "sequence" ? ` ${printed}` : printed }];
}

function printInPlace(text: string, node: Node, want: Value, style: FlowStyle): string {
  const quote = text[node.start];
  if (node.type !== "scalar" || typeof want !== "string") return printFlow(want, style);
  return quote === "'" && /^[\w-]+$/.test(want)
    ? `'${want}'`
    : printFlow(want, { ...style, quoted: style.quoted || quote === '"' });
}
