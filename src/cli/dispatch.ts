// Runs one command, for the terminal or the Action.
import type { Invocation } from "./command.js";
import { type Host, optionsOf } from "./options.js";
import type { Outcome } from "./outcome.js";

export async function dispatch(invocation: Invocation, host: Host): Promise<Outcome> {
  const options = await optionsOf(invocation, host);
  const outcome = await invocation.command.run(options, invocation.flags, host.progress);
  return options.strict && outcome.status === 0 && outcome.diagnostics.length > 0
    ? { ...outcome, status: 1, diagnosticsAreFatal: true }
    : outcome;
}
