import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve as absolute } from "node:path";
import { inputTooLarge, MAX_INPUT_BYTES } from "../core/documents/limits.js";
import { streamName } from "../core/input.js";
import { onInterrupt } from "./signals.js";

export interface Finished {
  readonly outcome: "ok" | "failed" | "missing";
  readonly stdout: Buffer;
  /** The program's own message, on one line. */
  readonly complaint: string;
}

// A pull request's config picks the programs, so they get neither the key nor the Action's inputs and tokens.
const CREDENTIALS = /^(?:ROLLSTAMP_SECRET_KEY$|INPUT_|ACTIONS_(?:RUNTIME_TOKEN|ID_TOKEN_))/i;
// Under a commit hook, these would point a renderer's own `git clone` at the user's repository.
const THIS_REPOSITORY = /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|PREFIX)$/;

export function environmentWithoutCredentials(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !CREDENTIALS.test(name)));
}

export function rendererEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(environmentWithoutCredentials()).filter(([name]) => !THIS_REPOSITORY.test(name)),
  );
}

/** Runs a program with an argument list, never through a shell. */
export function run(
  program: string,
  args: readonly string[],
  cwd: string,
  env: NodeJS.ProcessEnv = rendererEnvironment(),
): Promise<Finished> {
  return new Promise((resolve, reject) => {
    // Make and many scripts take the folder from PWD. An inherited one would lead a plan's base to today's files.
    const options = {
      cwd,
      env: { ...env, PWD: absolute(cwd) },
      encoding: "buffer",
      maxBuffer: MAX_INPUT_BYTES,
    } as const;
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      cancel();
      if (error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return reject(inputTooLarge(streamName(program)));
      const said = stderr
        .toString()
        .trim()
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean)
        .join(" ");
      const outcome = !error ? "ok" : error.code === "ENOENT" ? "missing" : "failed";
      resolve({ outcome, stdout, complaint: said || `it ended with ${error?.signal ?? error?.code ?? 0}` });
    });
    const cancel = onInterrupt(() => void child.kill());
    child.stdin?.end();
  });
}

const temporaryFolders = new Set<string>();
let stopWatching: (() => void) | undefined;

function removeTemporaryFolders(): void {
  for (const folder of temporaryFolders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

function forget(folder: string): void {
  temporaryFolders.delete(folder);
  if (temporaryFolders.size > 0) return;
  process.off("exit", removeTemporaryFolders);
  stopWatching?.();
}

/** The folder is removed in the background, as the next render need not wait for that. An exit or a signal does wait. */
export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), "rollstamp-")));
  if (temporaryFolders.size === 0) {
    process.on("exit", removeTemporaryFolders);
    stopWatching = onInterrupt(removeTemporaryFolders);
  }
  temporaryFolders.add(folder);
  try {
    return await work(folder);
  } finally {
    rm(folder, { recursive: true, force: true }).then(
      () => forget(folder),
      () => undefined,
    );
  }
}
