// From flags and the environment to what commands take.
import type { CommandOptions } from "../commands/load.js";
import type { Settings } from "../core/settings.js";
import { readBytes } from "../system/files.js";
import { openProject, type Request } from "../targets/select.js";
import type { Flags, Invocation } from "./flags.js";

function secretKeyOf({ secretKeyFile }: Flags): Buffer | undefined {
  const fromEnvironment = process.env.ROLLSTAMP_SECRET_KEY ? Buffer.from(process.env.ROLLSTAMP_SECRET_KEY) : undefined;
  const key = secretKeyFile === undefined ? fromEnvironment : readBytes(secretKeyFile, secretKeyFile);
  return key && Buffer.from(key.toString("latin1").replace(/\r?\n$/, ""), "latin1");
}

function settingsOf(flags: Flags): Settings {
  const { namespace, kinds, onlyNamespaces, optIn, ignore, external, compat, dropChecksums } = flags;
  return {
    namespace,
    kinds,
    alsoKinds: flags.alsoKinds,
    pin: flags.pin,
    onlyNamespaces,
    optIn,
    ignore,
    external,
    compat,
    dropChecksums,
    secretKey: secretKeyOf(flags),
  };
}

/** `otherwise` is what the host reads when nothing says what to. */
export async function optionsOf(
  { command, paths, flags }: Invocation,
  otherwise: Request["otherwise"],
): Promise<CommandOptions> {
  const cwd = process.cwd();
  const project = await openProject({ cwd, configFile: flags.config });
  const namesInput = paths.length > 0 || flags.kustomize !== undefined || flags.target !== undefined || flags.tracked;
  // As a filter or post-renderer it must read its pipe, whatever targets the config has.
  const isFilter = command === "stamp" && !flags.write && !namesInput && otherwise === "stdin";
  return {
    cwd,
    project,
    paths: isFilter ? ["-"] : paths,
    kustomize: flags.kustomize,
    configFile: flags.config,
    targetNames: flags.target,
    settings: settingsOf(flags),
    strict: flags.strict ?? project.config.strict,
    tracked: flags.tracked,
    allowEmpty: flags.allowEmpty,
    otherwise: flags.tracked ? "folder" : flags.write && otherwise === "stdin" ? "nothing" : otherwise,
  };
}
