import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inputTooLarge, MAX_INPUT_BYTES } from "../core/documents/limits.js";
import { streamName } from "../core/input.js";

export interface Finished {
  readonly outcome: "ok" | "failed" | "missing";
  readonly stdout: Buffer;
  /** The program's own message, on one line. */
  readonly complaint: string;
}

/** Runs a program with an argument list, never through a shell. */
export function run(
  program: string,
  args: readonly string[],
  cwd: string,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Finished> {
  return new Promise((resolve, reject) => {
    const options = { cwd, env, encoding: "buffer", maxBuffer: MAX_INPUT_BYTES } as const;
    const child = execFile(program, args, options, (error, stdout, stderr) => {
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
    child.stdin?.end();
  });
}

export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "rollstamp-")));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
