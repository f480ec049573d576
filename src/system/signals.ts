// Clean-up on SIGINT and SIGTERM. A handler is set only while there is something to do, as Node runs it only when
// it is idle, and a blocked read of standard input could then not be interrupted.
type CleanUp = () => void | Promise<void>;

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
const cleanUps = new Set<CleanUp>();
const handlers = new Set<(signal: NodeJS.Signals) => void>();
let isEnding = false;

function endBy(signal: NodeJS.Signals): void {
  for (const each of SIGNALS) process.off(each, onSignal);
  process.kill(process.pid, signal);
  // The first process of a container is not ended by a signal that it has no handler for.
  process.exit(signal === "SIGINT" ? 130 : 143);
}

async function cleanUpAndEnd(signal: NodeJS.Signals): Promise<void> {
  for (const cleanUp of [...cleanUps].reverse()) {
    try {
      // Awaiting only what is pending keeps the interrupted work from running on in between.
      const pending = cleanUp();
      if (pending) await pending;
    } catch {
      // The other clean-ups must still run.
    }
  }
  endBy(signal);
}

function onSignal(signal: NodeJS.Signals): void {
  // A second signal does not wait.
  if (isEnding) return endBy(signal);
  isEnding = true;
  if (handlers.size === 0) void cleanUpAndEnd(signal);
  for (const handler of handlers) handler(signal);
}

function register<T>(set: Set<T>, item: T): () => void {
  const count = (): number => cleanUps.size + handlers.size;
  if (count() === 0 && !isEnding) for (const signal of SIGNALS) process.on(signal, onSignal);
  set.add(item);
  return () => {
    set.delete(item);
    if (count() === 0 && !isEnding) for (const signal of SIGNALS) process.off(signal, onSignal);
  };
}

/** On a signal the clean-ups run, latest first, and the process then ends by that signal. Returns the way to cancel. */
export function onInterrupt(cleanUp: CleanUp): () => void {
  return register(cleanUps, cleanUp);
}

/** For a command that ends by itself on a signal. Returns the way to cancel. */
export function handleInterrupt(handler: (signal: NodeJS.Signals) => void): () => void {
  return register(handlers, handler);
}
