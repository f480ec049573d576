import { Failure } from "../diagnostic.js";
import { peek, type Peek } from "../documents/peek.js";
import { type Document, split, textOf } from "../documents/split.js";
import type { Input } from "../input.js";
import { type Fields, isFields } from "../value.js";
import type { Kind, KindTable } from "../kinds/workloads.js";
import { groupOf, type Manifest } from "./manifest.js";
import { detached, manifestsOf } from "./from-document.js";
import { findProducer, PRODUCERS, readProducts } from "../kinds/producers.js";
import { isPlainKind, type PlainKind, readSource, type Source } from "./source.js";
import { readWorkload, type Workload } from "./workload.js";

export interface Objects {
  readonly workloads: Workload[];
  readonly sources: Source[];
  /** The inputs that hold any Kubernetes object. */
  readonly withManifests: Set<Input>;
  /** Those with SOPS metadata, whose MAC covers the unencrypted text too. */
  readonly withSops: Set<Input>;
}

export interface Reading {
  readonly kinds: KindTable;
  readonly namespace: string;
  /** Also read the workloads that this run does not stamp. */
  readonly everyKind?: boolean;
}

export function noObjects(): Objects {
  return { workloads: [], sources: [], withManifests: new Set(), withSops: new Set() };
}

export function readObjects(inputs: readonly Input[], reading: Reading): Objects {
  const objects = noObjects();
  const mayMatter = mattersPattern(reading.kinds);
  // A folder may hold any YAML or JSON, well-formed or not.
  const tolerantly = (input: Input, text: () => string, read: () => void): void => {
    try {
      read();
    } catch (error) {
      if (!(error instanceof Failure) || !input.discovered || mayMatter.test(text())) throw error;
    }
  };
  for (const input of inputs) {
    if (input.discovered && !(input.text.includes("apiVersion") && input.text.includes("kind"))) continue;
    tolerantly(
      input,
      () => input.text,
      () => {
        for (const document of split(input)) {
          tolerantly(
            input,
            () => textOf(document),
            () => addDocument(objects, document, reading),
          );
        }
      },
    );
  }
  return objects;
}

/** Finds the mention of a workload or source in text that may not parse. */
function mattersPattern({ rows }: KindTable): RegExp {
  const kinds = [...rows, ...PRODUCERS].map(({ kind }) => kind.replace(/\W/g, "\\$&"));
  return new RegExp(`\\bkind["']?\\s*:\\s*["']?(?:${kinds.join("|")})(?:List)?\\b`);
}

function rowToRead(group: string, kind: string, { kinds, everyKind }: Reading): Kind | undefined {
  const row = kinds.find(group, kind);
  // A default kind is read even when left out, as a Rollout may point to it.
  const unwanted = row && (row.never ?? row.offByDefault) && kinds.whyNot(row) && !everyKind;
  return unwanted ? undefined : row;
}

function addDocument(objects: Objects, document: Document, reading: Reading): void {
  const seen = peek(document);
  if (seen && !seen.kind.endsWith("List") && !seen.has("sops")) {
    const group = groupOf(seen.apiVersion);
    objects.withManifests.add(document.input);
    if (isPlainKind(group, seen.kind)) {
      const source = unreadSource(seen.kind, document, seen, reading.namespace);
      if (source) return void objects.sources.push(source);
    } else if (!rowToRead(group, seen.kind, reading) && !findProducer(group, seen.kind)) return;
  }
  for (const manifest of manifestsOf(document)) {
    objects.withManifests.add(document.input);
    if (isEncrypted(manifest.value)) objects.withSops.add(document.input);
    addManifest(objects, manifest, reading);
  }
}

/** A source whose document is parsed only if a pod reads it. */
function unreadSource(kind: PlainKind, document: Document, seen: Peek, namespace: string): Source | undefined {
  const metadata = seen.metadata();
  if (!metadata) return undefined;
  const { apiVersion, offset } = seen;
  const whole = (): Manifest => manifestsOf(document)[0] ?? head;
  const head: Manifest = {
    apiVersion,
    kind,
    value: { metadata },
    placeOf: (path) =>
      path.length === 0 ? { input: document.input, offset } : manifestsOf(document)[0]?.placeOf(path),
  };
  return readSource(kind, head, whole, namespace);
}

export function isEncrypted(object: Fields): boolean {
  return isFields(object.sops);
}

export function addManifest({ workloads, sources }: Objects, manifest: Manifest, reading: Reading): void {
  const { kind, value } = manifest;
  const group = groupOf(manifest.apiVersion);
  const row = rowToRead(group, kind, reading);
  const producer = findProducer(group, kind);
  if (row) workloads.push(readWorkload(manifest, row, reading.namespace));
  else if (isPlainKind(group, kind) && !isEncrypted(value)) {
    sources.push(readSource(kind, manifest, constant(detached(manifest)), reading.namespace));
  } else if (producer) sources.push(...readProducts(manifest, producer, reading.namespace));
}

function constant<T>(value: T): () => T {
  return () => value;
}
