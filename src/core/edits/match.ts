// Finds the edits that make a document read as a wanted value. It walks in document order, so at each alias it
// knows what the anchor will hold, and can keep a stamp from reaching the anchor's other users.
import { getOrAdd } from "../collections.js";
import { evaluate } from "../documents/evaluate.js";
import type { Parsed } from "../documents/parse.js";
import { effectiveEntries, type Entry, type Mapping, mergedNodes, type Node } from "../documents/tree.js";
import { child, equal, type Fields, isFields, isList, type Value } from "../value.js";
import { appendToBlock, canRemoveFromBlock, indentStep, mergeInBlock, nestInBlock, removeFromBlock } from "./block.js";
import { editFlow, mergeInFlow, styleOf } from "./flow.js";
import { type FlowStyle, type Member, printFlow, YAML_FLOW } from "./print.js";
import { type Edit, insert } from "./splice.js";

/** Where a node stands. */
interface Site {
  readonly holder?: { readonly mapping: Mapping; readonly entry: Entry };
  readonly step: number;
}

function lacking(have: ReadonlyMap<string, Value>, want: Fields): Member[] {
  return Object.entries(want).filter(([key, value]) => !equal(have.get(key), value));
}

class EditFinder {
  readonly edits: Edit[] = [];
  /** What each anchor holds after the edits so far; `undefined` if they remove it. */
  private readonly anchors = new Map<Node, Value | undefined>();
  private readonly hasAnchors: boolean;

  constructor(private readonly text: string) {
    this.hasAnchors = text.includes("*") && text.includes("&");
  }

  visit(node: Node, have: Value | undefined, want: Value, site: Site): void {
    if (have === want && !this.hasAnchors) return;
    if (node.type === "alias") return this.alias(node, want, site);
    if (node.aliased) this.anchors.set(node, want);
    if (node.type === "mapping" && isFields(have) && isFields(want)) {
      const onlyAdds = node.aliased && Object.keys(have).every((key) => have[key] === child(want, key));
      if (onlyAdds && have !== want && site.holder) {
        this.visit(node, have, have, site);
        this.merge(site, lacking(new Map(Object.entries(have)), want));
      } else this.mapping(node, have, want, site);
    } else if (node.type === "sequence" && isList(want) && want.length === node.items.length) {
      node.items.forEach((item, index) =>
        this.visit(item, child(have, index), want[index] ?? null, { step: site.step }),
      );
    } else if (!equal(have, want)) this.replace(node, want, site);
  }

  private valueNow(node: Node): Value | undefined {
    return node.type === "alias" ? getOrAdd(this.anchors, node.target, () => evaluate(node.target)) : evaluate(node);
  }

  private alias(node: Node, want: Value, site: Site): void {
    const now = this.valueNow(node);
    if (equal(now, want)) return;
    const canMerge =
      site.holder && isFields(now) && isFields(want) && Object.keys(now).every((key) => Object.hasOwn(want, key));
    if (canMerge) this.merge(site, lacking(new Map(Object.entries(now)), want));
    else this.replace(node, want, site);
  }

  private mapping(node: Mapping, have: Fields, want: Fields, site: Site): void {
    const removed = new Set(node.entries.filter((entry) => !entry.merge && !Object.hasOwn(want, entry.key)));
    const editable = node.flow
      ? removed.size < node.entries.length
      : [...removed].every((entry) => canRemoveFromBlock(this.text, entry));
    if (!editable) return equal(have, want) ? undefined : this.replace(node, want, site);

    const editsBefore = this.edits.length;
    const effective = effectiveEntries(node);
    const step = indentStep(node, site.step);
    const result = new Map<string, Value>();
    for (const entry of node.entries) {
      const { key, value } = entry;
      if (removed.has(entry)) this.forgetAnchors(value);
      else if (entry.merge) {
        for (const merged of mergedNodes(entry).map((source) => this.mergedValue(source, step))) {
          if (!isFields(merged) || Object.keys(merged).some((key) => !Object.hasOwn(want, key))) {
            // No key of our own can take away what a merge brings.
            this.edits.length = editsBefore;
            return this.replace(node, want, site);
          }
          for (const member of Object.entries(merged)) result.set(...member);
        }
      } else if (effective.get(key) === entry) {
        result.set(key, want[key] ?? null);
        this.visit(value, have[key], want[key] ?? null, { holder: { mapping: node, entry }, step });
      }
    }

    const members = lacking(result, want);
    if (removed.size + members.length === 0) return;
    if (node.flow) this.edits.push(...editFlow(this.text, node, removed, members));
    else {
      for (const entry of removed) this.edits.push(...removeFromBlock(this.text, entry));
      if (members.length > 0) this.edits.push(appendToBlock(this.text, node, members, step));
    }
  }

  private mergedValue(node: Node, step: number): Value | undefined {
    const value = this.valueNow(node);
    if (node.type !== "alias" && value !== undefined) this.visit(node, value, value, { step });
    return value;
  }

  private merge({ holder, step }: Site, members: readonly Member[]): void {
    if (!holder) return;
    const { mapping, entry } = holder;
    if (mapping.flow) this.edits.push(...mergeInFlow(entry, members, styleOf(this.text, mapping, entry)));
    else this.edits.push(...mergeInBlock(this.text, entry, members, mapping.indent, step));
  }

  private replace(node: Node, want: Value, { holder, step }: Site): void {
    for (const inner of childrenOf(node)) this.forgetAnchors(inner);
    const isLeaf = node.type === "scalar" || node.type === "alias";
    if (holder && !holder.mapping.flow && isLeaf && isFields(want) && Object.keys(want).length > 0) {
      this.edits.push(...nestInBlock(this.text, holder.entry, Object.entries(want), holder.mapping.indent, step));
      return;
    }
    const text = this.printInPlace(
      node,
      want,
      holder?.mapping.flow ? styleOf(this.text, holder.mapping, holder.entry) : YAML_FLOW,
    );
    if (node.start === node.end) this.edits.push(insert(node.start, ` ${text}`));
    // A block list may stand at its key's own indentation, where flow text may not.
    else
      this.edits.push({
        start: node.start,
        end: node.end,
        text: node.type === "sequence" && !node.flow ? ` ${text}` : text,
      });
  }

  private printInPlace(node: Node, want: Value, style: FlowStyle): string {
    const quote = this.text[node.start];
    if (node.type !== "scalar" || typeof want !== "string") return printFlow(want, style);
    return quote === "'" && /^[\w-]+$/.test(want)
      ? `'${want}'`
      : printFlow(want, { ...style, quoted: style.quoted || quote === '"' });
  }

  private forgetAnchors(node: Node): void {
    if (node.aliased) this.anchors.set(node, undefined);
    for (const inner of childrenOf(node)) this.forgetAnchors(inner);
  }
}

function childrenOf(node: Node): readonly Node[] {
  if (node.type === "mapping") return node.entries.map(({ value }) => value);
  return node.type === "sequence" ? node.items : [];
}

/** `want` must share with the parsed value all that is unchanged. Offsets count in the parsed text. */
export function editsToMatch({ text, root, value }: Parsed, want: Value): Edit[] {
  const finder = new EditFinder(text);
  finder.visit(root, value, want, { step: 2 });
  return finder.edits;
}
