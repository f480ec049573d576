import { join } from "node:path";
import { DIST, folder, read, run } from "./run.js";

/** Runs the action's bundle with the variables that a runner sets. */
export async function runAction(inputs, { cwd, event = {}, env = {} }) {
  const files = folder({ "event.json": JSON.stringify(event), output: "", summary: "" });
  const variables = {
    ...Object.fromEntries(Object.entries(inputs).map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
    GITHUB_EVENT_PATH: join(files, "event.json"),
    GITHUB_WORKSPACE: cwd,
    GITHUB_OUTPUT: join(files, "output"),
    GITHUB_STEP_SUMMARY: join(files, "summary"),
    ...env,
  };
  const result = await run(process.execPath, [join(DIST, "action.cjs")], { cwd, env: variables });
  const outputs = [...read(files, "output").matchAll(/^([\w-]+)=(.*)$/gm)].map(([, name, value]) => [name, value]);
  return { ...result, outputs: Object.fromEntries(outputs), summary: read(files, "summary") };
}
