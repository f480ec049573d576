// Runs every seeded test again and again with new seeds, until FUZZ_RUNS runs are done in all.
// Usage: [FUZZ_RUNS=200000] [FUZZ_SEED=1] npm run fuzz [-- WORD...], where a word selects test files by their path.
// Each batch is a process of its own under a memory cap, so a runaway input fails its batch and not the machine.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const RUNS_PER_BATCH = 4000;
const MEMORY_KIB = 4 * 2 ** 20;
const BATCH_MINUTES = 10;

const goal = Number(process.env.FUZZ_RUNS ?? 200_000);
const firstSeed = Number(process.env.FUZZ_SEED ?? Math.floor(Date.now() / 1000));
const words = process.argv.slice(2);

/** Whether the file, or a part of it in the same folder, takes a seed. */
function isSeeded(file) {
  const text = readFileSync(file, "utf8");
  const parts = [...text.matchAll(/from "(\.\/[\w-]+)\.js"/g)].map(([, name]) => join(dirname(file), `${name}.ts`));
  return /\bseeded\(|FUZZ_SEED/.test(text) || parts.filter(existsSync).some(isSeeded);
}

/** Returns how many runs passed, as test/support/arbitrary.ts logs them. */
function runBatch(file, seed, log) {
  const settings = { FUZZ_RUNS: Math.min(goal, RUNS_PER_BATCH), FUZZ_SEED: seed };
  writeFileSync(log, "");
  const capped = `ulimit -d ${MEMORY_KIB} && exec "$@"`;
  const vitest = [process.execPath, "node_modules/vitest/vitest.mjs", "run", file];
  const { status, stdout, stderr } = spawnSync("sh", ["-c", capped, "sh", ...vitest], {
    env: { ...process.env, ...settings, FUZZ_LOG: log },
    encoding: "utf8",
    maxBuffer: 2 ** 26,
    timeout: BATCH_MINUTES * 60_000,
  });
  const counts = readFileSync(log, "utf8").split("\n");
  const runs = counts.reduce((sum, count) => sum + Number(count), 0);
  console.log(`${file}, seed ${seed}: ${status === 0 ? `${runs} runs` : "failed"}`);
  if (status === 0) return runs;
  console.error(
    `${stdout}${stderr}\nTo repeat: FUZZ_RUNS=${settings.FUZZ_RUNS} FUZZ_SEED=${seed} npx vitest run ${file}`,
  );
  return undefined;
}

const files = readdirSync("test", { recursive: true })
  .map((name) => join("test", name))
  .filter((file) => file.endsWith(".test.ts") && isSeeded(file))
  .filter((file) => words.length === 0 || words.some((word) => file.includes(word)))
  .sort();
if (files.length === 0 || !(goal > 0) || !Number.isInteger(firstSeed)) {
  console.error("Nothing to run. FUZZ_RUNS and FUZZ_SEED must be numbers, and a word must match a seeded test file.");
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), "rollstamp-fuzz-"));
let [total, failed] = [0, 0];
for (let seed = firstSeed, before = -1; total < goal && total > before && failed === 0; seed++) {
  before = total;
  for (const file of files) {
    const runs = runBatch(file, seed, join(scratch, "runs"));
    if (runs === undefined) failed++;
    total += runs ?? 0;
  }
}
rmSync(scratch, { recursive: true });
console.log(`${total} runs passed, ${failed} batches failed`);
process.exitCode = failed === 0 ? 0 : 1;
