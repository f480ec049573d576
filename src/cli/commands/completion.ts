import { type Command, type CommandTable, loadCommands } from "../command.js";
import { completionScript, SHELLS } from "../shells.js";

/** Takes the table as an argument, as the table lists this command too. */
export function completion(table: CommandTable): Command {
  return {
    summary: "print the completion script for a shell",
    operand: { usage: "<shell>", description: "the shell", choices: Object.keys(SHELLS) },
    flags: [],
    groups: [],
    formats: [],
    examples: [
      "source <(rollstamp completion bash)",
      "source <(rollstamp completion zsh)",
      "rollstamp completion fish | source",
    ],
    async run({ paths: [shell] }) {
      const output = completionScript(shell as keyof typeof SHELLS, await loadCommands(table));
      return { output, diagnostics: [], status: 0 };
    },
  };
}
