// The `yaml` package finds the structure; the scalars are then read by kubectl's rules.
import * as yaml from "yaml";
import { blockText, foldLines, quotedText } from "./scalar-text.js";
import { decodeBase64, plainKey, plainValue, textOfBytes } from "./scalars.js";
import { tokensOf } from "./tokens.js";
import { type Entry, type Node, SyntaxFault } from "./tree.js";

const CORE_TAG = "tag:yaml.org,2002:";
const TYPED_TAGS = new Set(["null", "bool", "int", "float"].map((name) => CORE_TAG + name));
const JUDGED_BY_US = new Set<yaml.ErrorCode>(["BAD_DQ_ESCAPE", "TAG_RESOLVE_FAILED", "BAD_COLLECTION_TYPE"]);

// The package's own messages may quote the text.
const MESSAGES: Partial<Record<yaml.ErrorCode, string>> = {
  BAD_INDENT: "the indentation is wrong, or a bracket is not closed",
  BAD_SCALAR_START: "a value that starts with this character needs quotes",
  BLOCK_AS_IMPLICIT_KEY: "a value holds ': ' and needs quotes, or a line is indented too far",
  MISSING_CHAR: "a quote, bracket, comma, colon or dash is missing",
  MULTILINE_IMPLICIT_KEY: "a key runs over several lines, or its colon is missing",
  TAB_AS_INDENT: "a tab is used to indent",
};

class TreeBuilder {
  private readonly anchors = new Map<string, Node>();

  constructor(private readonly text: string) {}

  /** `emptyAt` places a node that has no text of its own. */
  node(parsed: yaml.ParsedNode | null, parentIndent: number, emptyAt: number): Node {
    if (yaml.isAlias(parsed)) return this.alias(parsed);
    let node: Node;
    if (yaml.isMap(parsed)) node = this.mapping(parsed);
    else if (yaml.isSeq(parsed)) node = this.sequence(parsed);
    else if (!parsed || parsed.range[0] === parsed.range[1]) {
      const value = parsed?.tag && !TYPED_TAGS.has(parsed.tag) ? "" : null;
      const at = parsed?.tag || parsed?.anchor ? parsed.range[0] : emptyAt;
      node = { type: "scalar", start: at, end: at, value };
    } else {
      const { value, end } = this.scalarText(parsed, parentIndent);
      node = { type: "scalar", start: parsed.range[0], end, value: isTyped(parsed) ? plainValue(value) : value };
    }
    if (parsed?.anchor) this.anchors.set(parsed.anchor, node);
    return node;
  }

  private alias({ source, range: [start, end] }: yaml.Alias.Parsed): Node {
    const target = this.anchors.get(source);
    if (!target) throw new SyntaxFault("an alias names no earlier anchor of its document", start);
    target.aliased = true;
    return { type: "alias", start, end, target };
  }

  private scalarText(scalar: yaml.Scalar.Parsed, parentIndent: number): { value: string; end: number } {
    const [start, end] = scalar.range;
    let read: { value: string; end: number };
    if (scalar.type === "PLAIN") read = { value: foldLines(this.text.slice(start, end)), end };
    else if (scalar.type?.startsWith("QUOTE")) read = { value: quotedText(this.text, start, end), end };
    else read = blockText(this.text, start, parentIndent);
    if (scalar.tag !== `${CORE_TAG}binary`) return read;
    const bytes = decodeBase64(read.value);
    if (!bytes) throw new SyntaxFault("a !!binary value is not base64", start);
    return { value: textOfBytes(bytes), end: read.end };
  }

  private sequence({ range, items: parsed, flow = false, srcToken }: yaml.YAMLSeq.Parsed): Node {
    const indent = srcToken?.indent ?? 0;
    const dashes = (srcToken?.items ?? []).flatMap(({ start }) => start.filter(({ type }) => type === "seq-item-ind"));
    const items = parsed.map((item, index) => this.node(item, indent, (dashes[index]?.offset ?? range[0]) + 1));
    return { type: "sequence", flow, start: range[0], end: flow ? range[1] : (items.at(-1)?.end ?? range[1]), items };
  }

  private mapping({ range, items, flow = false, srcToken }: yaml.YAMLMap.Parsed): Node {
    const indent = flow ? 0 : (srcToken?.indent ?? 0);
    const entries = items.map((pair) => this.entry(pair, indent));
    const end = flow ? range[1] : (entries.at(-1)?.value.end ?? range[1]);
    return { type: "mapping", flow, indent, start: range[0], end, entries };
  }

  private entry(pair: yaml.Pair<yaml.ParsedNode, yaml.ParsedNode | null>, indent: number): Entry {
    const keyNode = this.node(pair.key, indent, pair.key.range[0]);
    const target = keyNode.type === "alias" ? keyNode.target : keyNode;
    if (target.type !== "scalar") throw new SyntaxFault("a key is a list or a map", keyNode.start);
    const written = this.text.slice(target.start, target.end);
    const plain = yaml.isScalar(pair.key) ? pair.key.type === "PLAIN" && isTyped(pair.key) : false;
    const key = typeof target.value === "string" ? target.value : plainKey(written, keyNode.start);

    const lead = pair.srcToken?.start.find(({ type }) => ["explicit-key-ind", "anchor", "tag"].includes(type));
    const colon = pair.srcToken?.sep?.find(({ type }) => type === "map-value-ind");
    const colonEnd = colon ? colon.offset + 1 : keyNode.end;
    const merge = key === "<<" && (plain || pair.key.tag === `${CORE_TAG}merge`);
    return {
      key,
      merge,
      start: lead?.offset ?? keyNode.start,
      colonEnd,
      value: this.node(pair.value, indent, colonEnd),
    };
  }
}

/** Whether the text may stand for a number, a boolean or null. */
function isTyped({ tag, type }: yaml.Scalar): boolean {
  return tag ? TYPED_TAGS.has(tag) : type === "PLAIN";
}

/** kubectl takes a comment with no blank before it, as in `"a"#note`. */
function isCloseComment({ code, pos: [at] }: yaml.YAMLError, text: string): boolean {
  return code === "MISSING_CHAR" && /^\S#/.test(text.slice(at - 1, at + 1));
}

export function fullParse(text: string): Node {
  const composer = new yaml.Composer({
    schema: "failsafe",
    // To kubectl, a list tagged `!!omap` or `!!pairs` is still a list.
    resolveKnownTags: false,
    uniqueKeys: false,
    keepSourceTokens: true,
    merge: false,
  });
  const [document] = composer.compose(tokensOf(text), true, text.length);
  const error = document?.errors.find((each) => !JUDGED_BY_US.has(each.code) && !isCloseComment(each, text));
  if (error) {
    const offset = Math.min(error.pos[0], text.length - 1);
    throw new SyntaxFault(MESSAGES[error.code] ?? "something unexpected stands here", offset);
  }
  return new TreeBuilder(text).node(document?.contents ?? null, -1, 0);
}
