// Files at one revision. Rendering reads through a tree, so the same code serves the work tree, a commit and a draft.
import { join, sep } from "node:path";

export interface FileTree {
  /** The repository's root or, outside a repository, the config's folder. Every path is absolute. */
  readonly root: string;
  /** The files are those on the disk, so a renderer can read them where they are. */
  readonly isOnDisk: boolean;
  /** Links are followed. */
  kindOf(path: string): "file" | "folder" | undefined;
  /** Nothing is returned for what is no file. */
  read(path: string): Buffer | undefined;
  /** The sorted names in a folder. */
  list(folder: string): readonly string[];
  /** The path with every link resolved. */
  realPath(path: string): string;
  /** The tree on the disk that this one is laid over. */
  readonly disk?: FileTree;
  /** It is a commit, so git tracks all that it holds. */
  readonly isCommit?: boolean;
  isExecutable?(path: string): boolean;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Every file under a folder. A link to a folder is followed, unless it leads back to one above it. */
export function filesUnder(tree: FileTree, folder: string, above: readonly string[] = []): string[] {
  const real = tree.realPath(folder);
  if (above.includes(real)) return [];
  return tree.list(folder).flatMap((name) => {
    if (name === ".git" || name === "node_modules") return [];
    const path = join(folder, name);
    const kind = tree.kindOf(path);
    return kind === "folder" ? filesUnder(tree, path, [...above, real]) : kind ? path : [];
  });
}
