// Turns files, folders and globs into inputs.
import { existsSync, realpathSync, type Stats, statSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { getOrAdd, uniqueBy } from "../../core/collections.js";
import { MAX_INPUT_BYTES } from "../../core/documents/limits.js";
import { decode } from "../../system/encoding.js";
import { cannotRead, type Loaded, readBytes } from "../../system/files.js";

export interface Search {
  /** Where relative paths start. */
  readonly root: string;
  /** Inputs are named relative to this. */
  readonly cwd: string;
  /** Take from folders only what git tracks. */
  readonly tracked?: boolean;
  /** A path that does not exist holds nothing, as at a revision before it was added. */
  readonly lenient?: boolean;
}

interface Found {
  readonly path: string;
  /** The same for every link to one file. */
  readonly real: string;
  readonly discovered: boolean;
  readonly stream?: boolean;
}

const MANIFEST_FILE = /\.(?:ya?ml|json)$|(?:^|\/)Kustomization$/i;

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Links to files are followed. Links to folders are not, as they may lead in a circle. */
function linkedFile(path: string): Found[] {
  return statOf(path)?.isFile() ? [{ path, real: realpathSync.native(path), discovered: true }] : [];
}

async function matching(pattern: string, folder: string): Promise<Found[]> {
  const { globbySync } = await import("globby");
  const entries = globbySync(pattern, {
    cwd: folder,
    dot: true,
    gitignore: true,
    ignore: ["**/.git/**", "**/node_modules/**"],
    followSymbolicLinks: false,
    onlyFiles: false,
    objectMode: true,
  });
  const realFolder = realpathSync.native(folder);
  return entries
    .filter(({ path }) => MANIFEST_FILE.test(path))
    .sort((a, b) => (a.path < b.path ? -1 : 1))
    .flatMap(({ path, dirent }) =>
      dirent.isFile()
        ? { path: resolve(folder, path), real: resolve(realFolder, path), discovered: true }
        : linkedFile(resolve(folder, path)),
    );
}

async function expand(written: string, { root, tracked, lenient }: Search): Promise<Found[]> {
  const path = resolve(root, written);
  const stats = statOf(path);
  if (stats && !stats.isDirectory()) {
    return [
      { path, real: stats.isFile() ? realpathSync.native(path) : path, discovered: false, stream: !stats.isFile() },
    ];
  }
  try {
    if (stats) return tracked ? await trackedIn(path) : await matching("**", path);
    const matches = /[*?[{]/.test(written) && existsSync(root) ? await matching(written, root) : [];
    if (matches.length === 0 && !lenient) statSync(path);
    if (!tracked || matches.length === 0) return matches;
    const known = new Set((await trackedIn(root)).map((file) => file.path));
    return matches.filter((file) => known.has(file.path));
  } catch (error) {
    throw cannotRead(written, error);
  }
}

async function trackedIn(folder: string): Promise<Found[]> {
  const { trackedFiles } = await import("../../system/git.js");
  return (await trackedFiles(folder))
    .filter((file) => MANIFEST_FILE.test(file))
    .flatMap((file) => linkedFile(join(folder, file)));
}

export function displayName(path: string, cwd: string): string {
  const name = path.startsWith(cwd + sep) ? path.slice(cwd.length + 1) : relative(cwd, path);
  return name.replaceAll(sep, "/") || ".";
}

export async function readPaths(paths: readonly string[], search: Search): Promise<Loaded[]> {
  const found: (Found & { readonly name: string })[] = [];
  for (const written of paths) {
    const keepsAbsolute = isAbsolute(written) && displayName(resolve(written), search.cwd).startsWith("..");
    for (const file of await expand(written, search)) {
      found.push({ ...file, name: keepsAbsolute ? file.path : displayName(file.path, search.cwd) });
    }
  }

  const charts = new Map<string, boolean>();
  const chartOf = (path: string): string | undefined => {
    const folders = [...path.matchAll(/\/templates(?=\/)/g)].map(({ index }) => path.slice(0, index));
    const chart = folders.find((folder) => getOrAdd(charts, folder, () => existsSync(`${folder}/Chart.yaml`)));
    return chart && displayName(resolve(chart), search.cwd);
  };

  let room = MAX_INPUT_BYTES;
  return uniqueBy(found, ({ real }) => real).map(({ path: native, name, discovered, stream }) => {
    const bytes = readBytes(native, name, room);
    room -= bytes.length;
    const path = native.replaceAll(sep, "/");
    return stream ? { name, ...decode(bytes) } : { name, path, discovered, chart: chartOf(path), ...decode(bytes) };
  });
}
