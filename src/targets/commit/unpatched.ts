// Builds an overlay as if it did not apply its stamps. That file may name a deleted workload, which fails a build, or
// not exist yet, and `check` may change nothing: so the build runs in a scratch mirror of the folders.
import * as fs from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { unlessFailure } from "../../core/diagnostic.js";
import { valuesOf } from "../../core/documents/parse.js";
import { isFields, isList, textAt, type Value } from "../../core/value.js";
import { decode } from "../../system/encoding.js";
import { inTemporaryFolder } from "../../system/process.js";
import { buildKustomization } from "../render/programs.js";

const NO_MATCH = { kind: "RollstampMatchesNothing" };
// kubectl refuses an empty patch, even one that is aimed at nothing.
const STAND_IN = JSON.stringify({ apiVersion: "v1", ...NO_MATCH, metadata: { name: "none" } });

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

class Mirror {
  /** Some kustomization or transformer applies the patch file. */
  applied = false;

  constructor(
    private readonly overlay: string,
    private readonly patch: string,
  ) {}

  /** Kustomize refuses a file that is a link to outside its root, so only what lies elsewhere is linked. */
  fill(from: string, to: string): void {
    fs.mkdirSync(to, { recursive: true });
    for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
      const [source, copy] = [join(from, entry.name), join(to, entry.name)];
      if (source === this.patch || entry.name === ".git" || entry.name === "node_modules") continue;
      const isCopied = isWithin(from, this.overlay) || from === dirname(this.patch);
      const leadsOn = isWithin(this.overlay, source) || isWithin(this.patch, source);
      if (entry.isDirectory() && (isCopied || leadsOn)) this.fill(source, copy);
      else if (entry.isFile() && isCopied)
        fs.writeFileSync(copy, this.contentOf(source), { mode: fs.statSync(source).mode });
      else fs.symlinkSync(entry.isSymbolicLink() && isCopied ? fs.readlinkSync(source) : source, copy);
    }
  }

  private contentOf(file: string): Buffer | string {
    const bytes = fs.readFileSync(file);
    const { text } = decode(bytes);
    const mayApply = /PatchTransformer|^patches:/m.test(text) && text.includes(basename(this.patch));
    return (mayApply ? this.disarmed(text, dirname(file)) : undefined) ?? bytes;
  }

  /** The text with each use of the patch file aimed at nothing, if it has any. */
  private disarmed(text: string, folder: string): string | undefined {
    let found = false;
    const visit = (value: Value): Value => {
      if (isList(value)) return value.map(visit);
      const inline =
        typeof value === "string" && value.includes("PatchTransformer") ? this.disarmed(value, folder) : undefined;
      found ||= inline !== undefined;
      if (!isFields(value)) return inline ?? value;
      const path = textAt(value, "path");
      // A transformer's path counts from the kustomization that lists it.
      if (path && [folder, this.overlay].some((base) => resolve(base, path) === this.patch)) {
        found = this.applied = true;
        return { ...value, target: NO_MATCH };
      }
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, visit(inner)]));
    };
    const values = unlessFailure(() => valuesOf({ name: "", text })) ?? [];
    const documents = values.map((value) => `---\n${JSON.stringify(visit(value))}\n`);
    return found ? documents.join("") : undefined;
  }
}

export interface Unpatched {
  readonly output: Buffer;
  readonly applied: boolean;
}

export function buildUnpatched(
  overlay: string,
  patch: string,
  args: readonly string[],
  root: string,
): Promise<Unpatched> {
  return inTemporaryFolder(async (scratch) => {
    const real = (path: string): string =>
      fs.existsSync(path) ? fs.realpathSync(path) : join(real(dirname(path)), basename(path));
    const [folder, file] = [real(resolve(root, overlay)), real(resolve(root, patch))];
    const top = mirrorTop(folder, file);
    const mirror = new Mirror(folder, file);
    const mirrored = (path: string): string => join(scratch, path.slice(top.length));
    mirror.fill(top, scratch);
    fs.mkdirSync(dirname(mirrored(file)), { recursive: true });
    fs.writeFileSync(mirrored(file), STAND_IN);
    return { output: await buildKustomization(mirrored(folder), args, root, overlay), applied: mirror.applied };
  });
}

/** The repository's root or, outside one, the highest folder that can be listed. */
function mirrorTop(overlay: string, patch: string): string {
  let top = fs.existsSync(overlay) ? overlay : dirname(overlay);
  while (!(isWithin(patch, top) && fs.existsSync(join(top, ".git"))) && dirname(top) !== top) {
    try {
      fs.accessSync(dirname(top), fs.constants.R_OK);
    } catch {
      break;
    }
    top = dirname(top);
  }
  return top;
}
