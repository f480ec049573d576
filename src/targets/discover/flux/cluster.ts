// Follows the deployers of one cluster down from its entry. A deployer waits until what it looks up has been rendered.
import { getOrAdd, groupBy } from "../../../core/collections.js";
import type { UnexaminedObject } from "../../../core/coverage/unexamined.js";
import { type Diagnostic, Failure, unlessFailure } from "../../../core/diagnostic.js";
import { fullName, idKey } from "../../../core/names.js";
import { equal, textAt } from "../../../core/value.js";
import type { Deployer, Target } from "../../target.js";
import type { Repository } from "../repository.js";
import { Catalog } from "./catalog.js";
import { objectsOf, type Start } from "./entry-target.js";
import { helmReleaseTarget, warningAt } from "./helm-release.js";
import { kustomizationTarget } from "./kustomization.js";
import { filterAsync, makerTest, mayHoldFluxObjects, missingFor } from "./needs.js";
import { BadField, isDeployer, isKustomization, type KubeObject, NotFollowed } from "./objects.js";
import { Sources } from "./sources.js";
import { validate } from "./validate.js";
import { originFinder, positionIn, type WrittenObject } from "./written.js";

/** A deployer that has been found, and has no target yet. */
interface Found {
  readonly object: KubeObject;
  readonly deployer: Deployer;
  readonly origin?: WrittenObject;
  readonly parent?: Target;
  /** Where it lives. With a `kubeConfig`, it deploys to another cluster. */
  readonly cluster: string;
}

const LOOP_HINT = "move the Kustomization out of the folders that it applies";
/** How often a chain of Kustomizations may come back to one folder, under other names. */
const MOST_RETURNS = 2;

function ancestorsOf(target: Target | undefined): Target[] {
  return target ? [target, ...ancestorsOf(target.parent)] : [];
}

export class ClusterWalk {
  readonly unexamined: UnexaminedObject[] = [];
  readonly diagnostics: Diagnostic[] = [];
  private readonly found: Target[] = [];
  private waiting: Found[] = [];
  /** The targets that have not been rendered, as nothing was needed of them. */
  private readonly unread = new Set<Target>();
  private readonly previewed = new Set<Found>();
  private readonly seen = new Map<string, Found>();
  private readonly scopes = new Map<string, { readonly catalog: Catalog; readonly sources: Sources }>();
  private readonly byFile: ReadonlyMap<string, readonly WrittenObject[]>;

  constructor(
    private readonly repository: Repository,
    private readonly written: readonly WrittenObject[],
    private readonly start: Start,
  ) {
    this.byFile = groupBy(written, ({ path }) => path);
  }

  /** Parents come before their children. */
  async targets(): Promise<Target[]> {
    const { target, kustomization } = this.start;
    if (kustomization) {
      const stated = this.written.find(({ document }) => document === kustomization.document);
      this.meet(kustomization, stated ?? this.originsIn(target)(kustomization.id), undefined);
    } else {
      this.found.push(target);
      await this.read([target]);
    }
    while (this.waiting.length > 0) await this.advance();
    const children = groupBy(this.found, ({ parent }) => parent);
    const below = (parent?: Target): Target[] => (children.get(parent) ?? []).flatMap((each) => [each, ...below(each)]);
    return below();
  }

  private scope(cluster = ""): { readonly catalog: Catalog; readonly sources: Sources } {
    return getOrAdd(this.scopes, cluster, () => {
      const catalog = new Catalog();
      return { catalog, sources: new Sources(this.repository, this.written, catalog, this.start.source) };
    });
  }

  private async advance(): Promise<void> {
    const missing = new Map(
      this.waiting.map((each) => [each, missingFor(each.object, this.scope(each.cluster).catalog)]),
    );
    const ready = this.waiting.filter((each) => missing.get(each)?.length === 0);
    if (ready.length > 0) return this.follow(ready);

    const mayMake = makerTest(this.repository, [...missing.values()].flat());
    const makers = await filterAsync([...this.unread], mayMake);
    if (makers.length > 0) return this.read(makers);

    // A Kustomization may make its own variables, or those of another one, while it lacks some itself.
    const stalled = this.waiting.filter(({ object }) => isKustomization(object));
    const drafts = (await Promise.all(stalled.map((found) => this.attempt(found)))).map((target, index) => ({
      target,
      found: stalled[index],
    }));
    const previews = await filterAsync(
      drafts,
      async ({ found, target }) =>
        !!found && !this.previewed.has(found) && !(target instanceof NotFollowed) && mayMake(target),
    );
    if (previews.length > 0) {
      const targets = previews.flatMap(({ target }) => (target instanceof NotFollowed ? [] : [target]));
      for (const { found } of previews) if (found) this.previewed.add(found);
      const rendered = await Promise.all(targets.map((target) => objectsOf(this.repository, target)));
      return targets.forEach((target, index) => this.list(target, rendered[index] ?? []));
    }

    // What is still missing is only in the cluster, unless a Kustomization further down makes it.
    const parents = await filterAsync(
      drafts,
      async ({ target }) => !(target instanceof NotFollowed) && mayHoldFluxObjects(this.repository, target),
    );
    const first = parents.flatMap(({ found }) => found ?? []);
    return this.follow([first, stalled, this.waiting].find((group) => group.length > 0) ?? []);
  }

  private async follow(group: readonly Found[]): Promise<void> {
    const taken = new Set(group);
    this.waiting = this.waiting.filter((each) => !taken.has(each));
    const results = await Promise.all(group.map(async (found) => ({ found, result: await this.attempt(found) })));
    const targets: Target[] = [];
    for (const { found, result } of results) {
      if (result instanceof NotFollowed) this.giveUp(found, result);
      else targets.push(result);
    }
    for (const target of targets) {
      this.found.push(target);
      this.unread.add(target);
    }
    const previewed = new Set(results.filter(({ found }) => this.previewed.has(found)).map(({ result }) => result));
    await this.read(
      await filterAsync(targets, async (each) => previewed.has(each) || mayHoldFluxObjects(this.repository, each)),
    );
  }

  private async attempt({ object, deployer, parent, cluster }: Found): Promise<Target | NotFollowed> {
    const { repository } = this;
    const remote = ["secretRef", "configMapRef"]
      .map((key) => textAt(object.value, "spec", "kubeConfig", key, "name"))
      .find(Boolean);
    const name = `${object.id.kind.toLowerCase()}/${object.id.namespace}/${object.id.name}`;
    const common = {
      name,
      cluster: remote ? `${cluster}/${remote}` : cluster,
      deployer,
      parent,
      settings: repository.settings,
    };
    const context = { repository, ...this.scope(cluster), common };
    try {
      validate(object);
      if (!isKustomization(object)) return await helmReleaseTarget(context, (each) => this.diagnostics.push(each));
      const target = await kustomizationTarget(context);
      const folderOf = (each: Target): unknown => (each.type === "kustomize" ? each.folder : each);
      const returns = ancestorsOf(parent).filter((each) => folderOf(each) === folderOf(target));
      return returns.length > MOST_RETURNS ? new NotFollowed("it is part of a loop", LOOP_HINT) : target;
    } catch (error) {
      if (error instanceof NotFollowed) return error;
      if (!(error instanceof Failure)) throw error;
      const { message, hint, file, line } = error.diagnostic;
      return new NotFollowed("its render failed", hint, file ? `${file}:${line}: ${message}` : message);
    }
  }

  private giveUp({ deployer, origin, cluster }: Found, fault: NotFollowed): void {
    const { reason, hint, detail } = fault;
    this.unexamined.push({ ...deployer, cluster, reason, hint, detail });
    if (!(fault instanceof BadField)) return;
    const position = origin ? positionIn(origin, fault.field) : deployer.position;
    this.diagnostics.push(
      warningAt({ ...deployer, position }, "bad-deployer", `${fullName(deployer.id)}: ${detail}`, hint),
    );
  }

  private async read(targets: readonly Target[]): Promise<void> {
    const rendered = await Promise.all(
      targets.map(async (target) => ({ target, objects: await objectsOf(this.repository, target) })),
    );
    for (const { target, objects } of rendered) {
      this.unread.delete(target);
      this.list(target, objects);
      const originOf = this.originsIn(target);
      for (const object of objects) {
        if (isDeployer(object) || object.id.kind === "ResourceSet") this.meet(object, originOf(object.id), target);
      }
    }
  }

  private list({ cluster, unknownVariables = [] }: Target, objects: readonly KubeObject[]): void {
    for (const object of objects) this.scope(cluster).catalog.add({ ...object, unknownVariables });
  }

  private originsIn(target: Target): ReturnType<typeof originFinder> {
    const files = target.tree === this.repository.tree ? unlessFailure(() => this.repository.filesOf(target)) : [];
    return originFinder((files ?? []).flatMap((file) => this.byFile.get(file) ?? []));
  }

  private meet(object: KubeObject, origin: WrittenObject | undefined, parent: Target | undefined): void {
    const cluster = (parent ?? this.start.target).cluster ?? "";
    const position = origin
      ? positionIn(origin)
      : (parent?.deployer?.position ?? { file: cluster, line: 1, column: 1 });
    const found = { object, deployer: { id: object.id, position, value: object.value }, origin, parent, cluster };
    const earlier = getOrAdd(this.seen, `${cluster} ${idKey(object.id)}`, () => found);
    if (!isDeployer(object)) {
      this.giveUp(
        found,
        new NotFollowed("its templates are not expanded", "list what it deploys as a target in .rollstamp.yaml"),
      );
    } else if (earlier === found) this.waiting.push(found);
    else if (ancestorsOf(parent).some(({ deployer }) => deployer === earlier.deployer)) {
      // An entry applies itself, which is how Flux stays under its own control.
      if (earlier.parent) this.giveUp(found, new NotFollowed("it is part of a loop", LOOP_HINT));
    } else if (!equal(earlier.object.value.spec, object.value.spec)) {
      const { file, line } = earlier.deployer.position;
      this.giveUp(found, new NotFollowed("another object has its name", "keep one of them", `${file}:${line}`));
    }
  }
}
