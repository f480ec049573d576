// Hands the commands' definitions to commander, which parses flags and writes the help.
import { Command as Parser, CommanderError, InvalidArgumentError, Option } from "commander";
import { Failure } from "../core/diagnostic.js";
import { type Command, DEFAULT_COMMAND, flagSections, type Invocation, operandOf } from "./command.js";
import { BadValue, type Flag } from "./flags.js";
import { VERSION } from "./version.js";

const DESCRIPTION =
  "Restarts pods when the ConfigMap or Secret keys that they read change, by stamping manifests before apply.";

function optionOf(flag: Flag): Option {
  const option = new Option(flag.usage, flag.description).makeOptionMandatory(flag.required ?? false);
  if (flag.choices) option.choices(flag.choices);
  if (flag.conflicts) option.conflicts([...flag.conflicts]);
  if (!flag.parse) return option;
  return option.argParser((text: string, earlier: unknown) => {
    try {
      return flag.parse?.(text, earlier);
    } catch (error) {
      throw error instanceof BadValue ? new InvalidArgumentError(error.message) : error;
    }
  });
}

function examplesText(examples: readonly string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`;
}

function define(parser: Parser, command: Command): void {
  parser.description(command.summary).addHelpText("after", examplesText(command.examples));
  const operand = operandOf(command);
  if (operand) parser.argument(operand.usage, operand.description);
  if (operand?.choices) parser.registeredArguments[0]?.choices(operand.choices);
  for (const { heading, flags } of flagSections(command))
    for (const flag of flags) parser.addOption(optionOf(flag).helpGroup(heading));
}

/** Returns the text to print if the arguments ask for help or the version. */
export function parseFlags(
  args: readonly string[],
  commands: readonly [name: string, command: Command][],
): Invocation | string {
  let printed = "";
  let invocation: Invocation | undefined;
  const firstExamples = commands.flatMap(([, { hidden, examples }]) => (hidden ? [] : examples.slice(0, 1)));
  const program = new Parser("rollstamp")
    .description(DESCRIPTION)
    .version(VERSION)
    .exitOverride()
    .configureOutput({ writeOut: (text) => (printed += text), writeErr: () => undefined })
    .addHelpText("after", examplesText(firstExamples))
    .addHelpText("after", "\nExit status: 0 fine, 1 a finding, 2 the job could not be done.");

  for (const [name, command] of commands) {
    const parser = program.command(name, { isDefault: name === DEFAULT_COMMAND, hidden: command.hidden });
    define(parser, command);
    parser.action(() => void (invocation = { name, command, paths: parser.args, flags: parser.opts() }));
  }

  try {
    program.parse(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return printed;
    const isUnknown = error.code === "commander.help";
    const message = isUnknown ? "there is no such command" : error.message.replace(/^error: /, "").replace("\n", " ");
    const isNamed = commands.some(([name]) => name === args[0]);
    throw new Failure("usage", { message, hint: `see rollstamp ${isNamed ? `${args[0]} ` : ""}--help` });
  }
  return invocation ?? printed;
}
