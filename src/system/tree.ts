// Files at one revision. Rendering reads through a tree, so the same code serves the work tree, a commit and a draft.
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
}
