// Reads the command line. The Action's inputs become a command line too.
import { DEFAULT_COMMAND, type Invocation, loadCommands } from "./command.js";
import { COMMANDS } from "./commands/index.js";

/** Returns the text to print if the arguments ask for help or the version. */
export async function parseArguments(args: readonly string[]): Promise<Invocation | string> {
  const [first = DEFAULT_COMMAND, ...rest] = args;
  const isNamed = Object.hasOwn(COMMANDS, first);
  const name = isNamed ? first : DEFAULT_COMMAND;
  const wantsOverview = !isNamed && (first === "help" || args.includes("-h") || args.includes("--help"));
  const commands = await loadCommands(
    Object.fromEntries(Object.entries(COMMANDS).filter(([each]) => wantsOverview || each === name)),
  );

  // A plain pipe need not load the parser of flags.
  const command = commands[0]?.[1];
  if (command && (first === "stamp" || first === "check") && !rest.some((arg) => /^-./.test(arg))) {
    return { name, command, paths: rest, flags: {} };
  }
  return (await import("./parse-flags.js")).parseFlags(args, commands);
}
