// Runs one command. Each loads only when it is asked for, so that a plain pipe pays for none of the others.
import { loadTargets, type CommandOptions } from "../commands/load.js";
import { stampTargetsMaybeLive, stampedStream, stampFiles, type StampOptions } from "../commands/stamp.js";
import { Failure } from "../core/diagnostic.js";
import type { Request } from "../targets/select.js";
import type { Flags, Invocation } from "./flags.js";
import { optionsOf } from "./options.js";
import type { Outcome, Progress } from "./outcome.js";

async function stamp(job: StampOptions, { write, diff, patch, format = "text" }: Flags): Promise<Outcome> {
  const allowed = write ? format !== "flux" : format === "text" || (patch && (format === "json" || format === "flux"));
  if (!allowed) {
    const hint = "--write takes the formats of check, and --patch takes json and flux";
    throw new Failure("usage", { message: `--format ${format} does not apply to this output`, hint });
  }
  if (write) return (await import("./offline.js")).written(await stampFiles(job), job, format);

  const loaded = await loadTargets(job);
  const mayBeFunction = !diff && !patch && loaded[0]?.deployed[0]?.text.includes("ResourceList");
  const asFunction = mayBeFunction
    ? await (await import("./kustomize-function.js")).runAsFunction(loaded, job)
    : undefined;
  if (asFunction) return asFunction;

  const targets = await stampTargetsMaybeLive(loaded, job, { inPlace: diff });
  const preview = diff || patch ? await import("../commands/stamp-preview.js") : undefined;
  const { output, diagnostics } = !preview
    ? stampedStream(targets)
    : diff
      ? preview.stampDiff(targets)
      : preview.stampPatches(targets, format);
  return { output: job.strict && diagnostics.length > 0 ? "" : output, diagnostics, status: 0 };
}

async function run({ command, flags }: Invocation, job: CommandOptions, progress: Progress): Promise<Outcome> {
  switch (command) {
    case "stamp":
      return stamp({ ...job, live: flags.live ? flags : undefined }, flags);
    case "check":
    case "graph":
    case "plan":
      return (await import("./offline.js"))[command](job, flags);
    default:
      return (await import("./live.js"))[command](job, flags, progress);
  }
}

export async function dispatch(
  invocation: Invocation,
  otherwise: Request["otherwise"],
  progress: Progress,
): Promise<Outcome> {
  const job = await optionsOf(invocation, otherwise);
  const outcome = await run(invocation, job, progress);
  return job.strict && outcome.status === 0 && outcome.diagnostics.length > 0
    ? { ...outcome, status: 1, diagnosticsAreFatal: true }
    : outcome;
}
