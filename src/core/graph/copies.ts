// Sources that a controller writes from somewhere else: mirrors, and what a cluster-wide producer puts in a namespace.
import { getOrAdd, groupBy, once } from "../collections.js";
import type { Place } from "../input.js";
import { copiedTo, type Origin, originOf } from "../kinds/mirrors.js";
import type { Upstream } from "../kinds/products/product.js";
import { idKey, type SourceName } from "../names.js";
import type { Content, Source } from "../objects/source.js";
import { child, type Fields, fieldsAt, listAt, textAt, type Value } from "../value.js";

type Id = Source["id"];

/** Where trust-manager reads a Bundle's sources, unless its `--trust-namespace` says otherwise. */
const TRUST_NAMESPACE = "cert-manager";

function nameKey({ kind, name }: Pick<Id, "kind" | "name">): string {
  return `${kind}/${name}`;
}

function selects(selector: Fields, labels: Value | undefined): boolean {
  const meets = (expression: Value): boolean => {
    const value = child(labels, textAt(expression, "key") ?? "");
    const operator = textAt(expression, "operator");
    if (operator === "Exists" || operator === "DoesNotExist") return (value !== undefined) === (operator === "Exists");
    return (value !== undefined && listAt(expression, "values").includes(value)) === (operator === "In");
  };
  return (
    Object.entries(fieldsAt(selector, "matchLabels")).every(([key, value]) => child(labels, key) === value) &&
    listAt(selector, "matchExpressions").every(meets)
  );
}

function isBlank(source: Source): boolean {
  return !source.producer && [...(source.content()?.keys.values() ?? [])].every(({ bytes }) => bytes.length === 0);
}

function ownControls({ annotations }: Source): Source["annotations"] {
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => key.startsWith("rollstamp/")));
}

export class Copies {
  private readonly mirrors = new Map<Source, Source>();
  private readonly created = new Map<string, Source>();
  private readonly picked = new Map<Upstream, SourceName[]>();
  /** By kind and name, the sources that are written to namespaces other than their own. */
  private readonly spreading: ReadonlyMap<string, readonly Source[]>;

  /** `findWritten` gives the sources that manifests define under an id, as seen from a file. */
  constructor(
    private readonly sources: readonly Source[],
    private readonly findWritten: (id: Id, from: Place | undefined) => readonly Source[],
  ) {
    const spreading = sources.filter(({ reach, annotations }) => reach ?? copiedTo(annotations));
    this.spreading = groupBy(spreading, ({ id }) => nameKey(id));
  }

  /** What the cluster will hold under `wanted`, given what manifests define. It is `written` itself if that is all. */
  apply(wanted: Id, written: readonly Source[], from: Place | undefined): readonly Source[] {
    const isSpread = this.spreading.size > 0 && this.spreading.has(nameKey(wanted));
    const found = isSpread ? this.withSpread(wanted, written, from) : written;
    if (!found.some(({ annotations }) => originOf(annotations))) return found;
    return found.map((source) => this.filled(source));
  }

  /** The sources in the input that an upstream entry of `copy` stands for. */
  namesOf(upstream: Upstream, copy: Source): readonly SourceName[] {
    const { kind, namespace, name, selector } = upstream;
    if (name && namespace !== undefined) return [{ kind, name, namespace }];
    return getOrAdd(this.picked, upstream, () => {
      const fitting = this.sources.filter(
        ({ id, labels }) =>
          id.kind === kind && (selector ? selects(selector, labels) : id.name === name) && !this.isFilledBy(id, copy),
      );
      // A source that is named and missing must be reported, and keep its stamp.
      if (name && fitting.length === 0) return [{ kind, name, namespace: TRUST_NAMESPACE }];
      const trusted = fitting.filter(({ id }) => id.namespace === TRUST_NAMESPACE);
      const ids = (trusted.length > 0 ? trusted : fitting).map(({ id }) => id);
      return ids.map((id) => ({ kind, name: id.name, ...(id.namespace && { namespace: id.namespace }) }));
    });
  }

  private isFilledBy(id: Id, copy: Source): boolean {
    return nameKey(id) === nameKey(copy.id) && id.namespace !== TRUST_NAMESPACE;
  }

  private withSpread(wanted: Id, written: readonly Source[], from: Place | undefined): readonly Source[] {
    const { namespace } = wanted;
    if (namespace === "") return written;
    const local = written.filter(({ reach }) => !reach);
    const clusterWide = this.findWritten({ ...wanted, namespace: "" }, from).filter((source) => {
      const answer = source.reach?.(namespace) ?? "no";
      // Where labels decide, a source with content of its own is taken for another object of the same name.
      return answer === "yes" || (answer === "maybe" && (written.includes(source) || local.every(isBlank)));
    });
    // A producer that only satisfies the reference adds nothing to a source that is there.
    const found = [...local, ...clusterWide.filter((source) => local.length === 0 || source.content())];
    if (found.length > 0) return found;

    const origin = this.spreading
      .get(nameKey(wanted))
      ?.find(({ annotations }) => (copiedTo(annotations)?.(namespace) ?? "no") !== "no");
    if (!origin) return [];
    const [nearest = origin] = this.findWritten(origin.id, from);
    const blank = { id: wanted, prefix: wanted.kind.toLowerCase(), place: nearest.place, annotations: {} };
    const key = `${idKey(wanted)} ${nearest.place?.input.name}`;
    const copy = (): Source =>
      this.mirror({ ...blank, content: () => undefined }, { ...nearest.id, keepsOwnKeys: false });
    return [getOrAdd(this.created, key, copy)];
  }

  private filled(source: Source): Source {
    const origin = source.producer ? undefined : originOf(source.annotations);
    if (!origin) return source;
    if (!this.mirrors.has(source)) {
      // Set first, so that mirrors of each other end.
      this.mirrors.set(source, source);
      this.mirrors.set(source, this.mirror(source, origin));
    }
    return this.mirrors.get(source) ?? source;
  }

  /** A mirror of a plain source has that source's content. Any other origin is stamped as itself. */
  private mirror(own: Source, { namespace, name, keepsOwnKeys }: Origin): Source {
    const mirrorOf = { kind: own.id.kind, namespace, name };
    const origins = this.findWritten(mirrorOf, own.place).map((source) => this.filled(source));
    const [origin] = origins;
    const isPlain = origin && origins.length === 1 && !origin.producer && !origin.upstream;
    const content = (): Content | undefined => {
      const ownKeys = own.content()?.keys;
      if (!isPlain) return ownKeys?.size ? { keys: ownKeys, incomplete: true } : undefined;
      const copied = origin.content();
      return copied && keepsOwnKeys ? { keys: new Map([...(ownKeys ?? []), ...copied.keys]) } : copied;
    };
    return {
      ...own,
      annotations: { ...(origin && ownControls(origin)), ...own.annotations },
      mirrorOf,
      upstream: isPlain ? undefined : [{ ...mirrorOf, keys: "same" }],
      renews: origins.some(({ renews }) => renews),
      content: once(content),
    };
  }
}
