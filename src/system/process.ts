import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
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
    const options = { cwd, env, encoding: "buffer", maxBuffer: MAX_INPUT_BYTES } as const;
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

export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "rollstamp-")));
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  const cancel = onInterrupt(remove);
  try {
    return await work(folder);
  } finally {
    remove();
    cancel();
  }
}
