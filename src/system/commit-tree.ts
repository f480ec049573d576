// The files of a git commit, with no checkout. A file is asked of git only if it is read and differs from the one in
// the work tree, so a plan is quick and works in a sparse or partial clone.
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { getOrAdd } from "../core/collections.js";
import { unlessFailure } from "../core/diagnostic.js";
import { git, sparseFiles } from "./git.js";
import { displayName } from "./files.js";
import { type FileTree, isWithin } from "./tree.js";

interface Blob {
  readonly mode: string;
  readonly id: string;
}

const [LINK, EXECUTABLE, SUBMODULE] = ["120000", "100755", "160000"];
const MOST_LINKS = 40;

function isBlob(bytes: Buffer, { id }: Blob): boolean {
  return (
    hash(id.length === 40 ? "sha1" : "sha256", Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes])) === id
  );
}

/** Git may have written the work tree's copy with CRLF. */
function isCheckoutOf(bytes: Buffer, blob: Blob, convertsLineEnds: () => boolean): boolean {
  if (isBlob(bytes, blob)) return true;
  return (
    bytes.includes("\r\n") &&
    convertsLineEnds() &&
    isBlob(Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1"), blob)
  );
}

export class CommitTree implements FileTree {
  readonly isOnDisk = false;
  readonly isCommit = true;
  readonly root: string;
  private readonly blobs = new Map<string, Blob>();
  private readonly folders = new Map<string, Set<string>>();
  private readonly submodules: string[] = [];
  private readonly contents = new Map<string, Buffer>();
  private hasLinks = false;
  private autoCrlf: boolean | undefined;

  constructor(
    readonly disk: FileTree,
    commit: string,
  ) {
    this.root = disk.root;
    // What a sparse checkout leaves out is not listed here either, or a plan would call it deleted.
    const unlisted = new Set(sparseFiles(this.root).filter((path) => !existsSync(path)));
    this.folders.set(this.root, new Set());
    for (const entry of git(["ls-tree", "-r", "-z", "--full-tree", commit], this.root).toString().split("\0")) {
      const [, mode, id, name] = /^(\d+) \w+ (\w+)\t([^]+)$/.exec(entry) ?? [];
      if (!mode || !id || !name) continue;
      const path = join(this.root, name);
      if (!isWithin(path, this.root)) continue;
      if (mode === SUBMODULE) this.submodules.push(path);
      else this.blobs.set(path, { mode, id });
      this.hasLinks ||= mode === LINK;
      this.addToFolders(path, !unlisted.has(path));
    }
  }

  kindOf(path: string): "file" | "folder" | undefined {
    const real = this.resolve(path);
    if (this.isElsewhere(real)) return this.disk.kindOf(path);
    if (this.folders.has(real)) return "folder";
    const blob = this.blobs.get(real);
    return blob && blob.mode !== LINK ? "file" : undefined;
  }

  read(path: string): Buffer | undefined {
    const real = this.resolve(path);
    if (this.isElsewhere(real)) return this.disk.read(path);
    const blob = this.blobs.get(real);
    if (!blob || blob.mode === LINK) return undefined;
    return getOrAdd(this.contents, real, () => {
      const today = unlessFailure(() => this.disk.read(real));
      if (today && isCheckoutOf(today, blob, () => this.convertsLineEnds())) return today;
      return git(["cat-file", "--filters", `--path=${displayName(real, this.root)}`, blob.id], this.root);
    });
  }

  list(folder: string): readonly string[] {
    const real = this.resolve(folder);
    return this.isElsewhere(real) ? this.disk.list(folder) : [...(this.folders.get(real) ?? [])].sort();
  }

  realPath(path: string): string {
    const real = this.resolve(path);
    return this.isElsewhere(real)
      ? this.disk.realPath(real)
      : this.disk.realPath(this.root) + real.slice(this.root.length);
  }

  isExecutable(path: string): boolean {
    return this.blobs.get(this.resolve(path))?.mode === EXECUTABLE;
  }

  /** The commit has no content for what lies outside the repository or in a submodule, so today's stands in. */
  private isElsewhere(path: string): boolean {
    return !isWithin(path, this.root) || this.submodules.some((folder) => isWithin(path, folder));
  }

  private convertsLineEnds(): boolean {
    return (this.autoCrlf ??=
      unlessFailure(() => git(["config", "--bool", "core.autocrlf"], this.root).includes("true")) ?? false);
  }

  private addToFolders(path: string, isListed: boolean): void {
    for (let at = path; at !== this.root; at = dirname(at)) {
      const names = getOrAdd(this.folders, dirname(at), () => new Set<string>());
      if (names.has(basename(at))) return;
      if (isListed) names.add(basename(at));
    }
  }

  private resolve(path: string, links = { left: MOST_LINKS }): string {
    if (!this.hasLinks || path === this.root || !isWithin(path, this.root)) return path;
    const here = join(this.resolve(dirname(path), links), basename(path));
    const blob = this.blobs.get(here);
    if (blob?.mode !== LINK || links.left-- <= 0) return here;
    const target = getOrAdd(this.contents, here, () => git(["cat-file", "blob", blob.id], this.root));
    return this.resolve(resolve(dirname(here), target.toString()), links);
  }
}
