// The command line. The Action's inputs become one too.
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { Failure } from "../core/diagnostic.js";
import { parseDuration } from "../core/duration.js";
import { commaList } from "../core/names.js";
import { VERSION } from "./version.js";

export interface Flags {
  readonly kustomize?: string;
  readonly target?: string[];
  readonly config?: string;
  readonly discover?: boolean;
  readonly chart?: Record<string, string>;
  readonly offline?: boolean;
  readonly jobs?: number;
  readonly tracked?: boolean;
  readonly allowEmpty?: boolean;
  readonly namespace?: string;
  readonly kinds?: string[];
  readonly alsoKinds?: string[];
  readonly onlyNamespaces?: string[];
  readonly optIn?: boolean;
  readonly ignore?: string[];
  readonly external?: string[];
  readonly compat?: "wave";
  readonly dropChecksums?: boolean;
  readonly pin?: boolean;
  readonly secretKeyFile?: string;
  readonly format?: string;
  readonly strict?: boolean;
  readonly quiet?: boolean;
  readonly logFile?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly allNamespaces?: boolean;
  readonly requestTimeout?: number;
  readonly write?: boolean;
  readonly diff?: boolean;
  readonly patch?: boolean;
  readonly live?: boolean;
  readonly source?: string;
  readonly unused?: boolean;
  readonly base?: string;
  readonly exitCode?: boolean;
  readonly cluster?: boolean;
  readonly wait?: number;
  readonly canaryWatchTime?: number;
  readonly updateWatchTime?: number;
  readonly dryRun?: boolean;
  readonly apply?: boolean;
}

export type CommandName = "stamp" | "check" | "graph" | "plan" | "verify" | "rollout" | "migrate";

export interface Invocation {
  readonly command: CommandName;
  readonly paths: readonly string[];
  readonly flags: Flags;
}

function list(flags: string, description: string): Option {
  return new Option(flags, description).argParser((text: string, earlier: string[] = []) => {
    // An unset shell variable must not narrow a run to nothing.
    if (commaList(text).length === 0) throw new InvalidArgumentError("It is empty.");
    return [...earlier, ...commaList(text)];
  });
}

function duration(flags: string, description: string): Option {
  return new Option(flags, description).argParser((text: string) => {
    const time = parseDuration(/^\d+$/.test(text) ? `${text}s` : text);
    if (time === undefined) throw new InvalidArgumentError("Write it as in 90s, 5m or 1h30m.");
    return time;
  });
}

function chartFolders(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, address, folder] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!address || !folder) throw new InvalidArgumentError("Write it as ADDRESS=DIR.");
  return { ...earlier, [address]: folder };
}

function count(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Write a whole number from 1 up.");
  return Number(text);
}

const option = (flags: string, description: string): Option => new Option(flags, description);

const inputs = (): Option[] => [
  option("-k, --kustomize <dir>", "read the output of kustomize build"),
  list("--target <name>", "read these targets of the config"),
  option("--discover", "take the targets from the repository's Flux and Argo CD objects"),
  option("--chart <address=dir>", "use this folder for a remote chart").argParser(chartFolders),
  option("--offline", "fetch no chart and no remote base"),
  option("--jobs <n>", "how many targets to render at once (default: one for each core)").argParser(count),
  option("--tracked", "read only files that git tracks; with no input or target, all of them"),
  option("--allow-empty", "accept empty input"),
];

const scope = (): Option[] => [
  option("-n, --namespace <name>", "the namespace of objects that state none"),
  list("--kinds <kinds>", "only these workload kinds, as in deployment,cronjob"),
  list("--also-kinds <kinds>", "these kinds too, as in cronjob,prometheus, or all"),
  list("--only-namespaces <names>", "only workloads in these namespaces"),
  option("--config <file>", "in place of the nearest .rollstamp.yaml"),
];

const policy = (): Option[] => [
  option("--opt-in", "only workloads that ask, by our annotations, Wave's or Reloader's"),
  list("--ignore <kind/glob>", "leave these sources out"),
  list("--external <kind/glob>", "these sources are made elsewhere: no warning"),
  option("--compat <tool>", "write Wave's own hash on workloads that opted in to Wave").choices(["wave"]),
  option("--drop-checksums", "remove checksum/* annotations from stamped pod templates"),
  option("--pin", "give each workload immutable copies of what it reads"),
  option("--secret-key-file <file>", "key the stamps of Secrets (or set ROLLSTAMP_SECRET_KEY)"),
];

const connection = (): Option[] => [
  option("--kubeconfig <file>", "in place of KUBECONFIG and ~/.kube/config"),
  option("--context <name>", "the kubeconfig's context"),
  option("-A, --all-namespaces", "where no manifest names a namespace, look in all"),
  duration("--request-timeout <duration>", "for one request with its retries (default: 30s)"),
];

const output = (formats: readonly string[]): Option[] => [
  option("--format <format>", "how to print the result").choices(formats),
  option("--strict", "exit 1 on any warning"),
  option("-q, --quiet", "print no warnings or notes"),
  option("--log-file <file>", "also append diagnostics to this file"),
];

interface Definition {
  readonly summary: string;
  readonly own: () => Option[];
  readonly formats: readonly string[];
  readonly live?: boolean;
  readonly noInputs?: boolean;
  readonly examples: readonly string[];
}

const FOR_FINDINGS = ["text", "json", "markdown", "github", "sarif"];

export const COMMANDS: Readonly<Record<CommandName, Definition>> = {
  stamp: {
    summary: "print manifests with stamps in their pod templates (the default)",
    own: () => [
      option("-w, --write", "edit the files in place").conflicts(["diff", "patch"]),
      option("--diff", "print a unified diff").conflicts("patch"),
      option("--patch", "print a merge patch for each changed workload"),
      option("--live", "take the sources that the input lacks from the cluster"),
    ],
    formats: [...FOR_FINDINGS, "flux"],
    live: true,
    examples: [
      "helm template app ./chart | rollstamp | kubectl apply -f -",
      "rollstamp stamp --write manifests/",
      "rollstamp stamp -k overlays/prod --diff",
    ],
  },
  check: {
    summary: "exit 1 if stamp would change anything",
    own: () => [],
    formats: FOR_FINDINGS,
    examples: ["rollstamp check manifests/", "rollstamp check --target prod --format github"],
  },
  graph: {
    summary: "show which workload reads which keys of which source",
    own: () => [
      option("--source <kind/name>", "who reads this source?"),
      option("--unused", "list the sources that no workload references"),
    ],
    formats: ["text", "json", "mermaid"],
    examples: ["rollstamp graph manifests/", "rollstamp graph manifests/ --source configmap/app"],
  },
  plan: {
    summary: "show which workloads a change restarts, and why",
    own: () => [
      option("--base <ref|path>", "the git revision, file or folder to compare with").makeOptionMandatory(),
      option("--exit-code", "exit 1 if any workload restarts"),
    ],
    formats: ["text", "json", "markdown"],
    examples: [
      "rollstamp plan --base origin/main manifests/",
      "rollstamp plan --base old.yaml new.yaml --format markdown",
    ],
  },
  verify: {
    summary: "check that a cluster's pods run today's config; only reads",
    own: () => [
      option("--cluster", "use no manifests: check each stamped workload against its live sources"),
      duration("--wait <duration>", "keep looking until all is in step"),
    ],
    formats: FOR_FINDINGS,
    live: true,
    examples: ["rollstamp verify manifests/ --wait 5m", "rollstamp verify --cluster -A"],
  },
  rollout: {
    summary: "roll out held StatefulSets one pod at a time",
    own: () => [
      duration("--canary-watch-time <duration>", "how long the first pod may take (default: 5m)"),
      duration("--update-watch-time <duration>", "how long all pods may take (default: 30m)"),
      option("--dry-run", "show the next steps and change nothing"),
    ],
    formats: ["text", "json"],
    live: true,
    examples: ["rollstamp rollout manifests/", "rollstamp rollout statefulset/db -n shop --canary-watch-time 2m"],
  },
  migrate: {
    summary: "list the finalizers and owner references that Wave left behind",
    own: () => [option("--apply", "remove them")],
    formats: ["text", "json"],
    live: true,
    noInputs: true,
    examples: ["rollstamp migrate -A", "rollstamp migrate -n shop --apply"],
  },
};

function examplesText(examples: readonly string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`;
}

/** Returns the text to print if the arguments ask for help or the version. */
export function parseArguments(args: readonly string[]): Invocation | string {
  // A plain pipe need not load the parser of flags.
  const [first = "stamp", ...paths] = args;
  if ((first === "stamp" || first === "check") && !paths.some((path) => /^-./.test(path))) {
    return { command: first, paths, flags: {} };
  }

  let printed = "";
  let invocation: Invocation | undefined;
  const program = new Command("rollstamp")
    .description(
      "Restarts pods when the ConfigMap or Secret keys that they read change, by stamping manifests before apply.",
    )
    .version(VERSION)
    .exitOverride()
    .configureOutput({ writeOut: (text) => (printed += text), writeErr: () => undefined })
    .addHelpText("after", examplesText(Object.values(COMMANDS).flatMap(({ examples }) => examples.slice(0, 1))))
    .addHelpText("after", "\nExit status: 0 fine, 1 a finding, 2 the job could not be done.");

  const names = Object.keys(COMMANDS) as CommandName[];
  for (const name of names.filter((each) => each === first || !Object.hasOwn(COMMANDS, first))) {
    const { summary, own, formats, live, noInputs, examples } = COMMANDS[name];
    const command = program
      .command(name, { isDefault: name === "stamp" })
      .description(summary)
      .addHelpText("after", examplesText(examples));
    if (!noInputs) command.argument("[inputs...]", "files, folders, globs, or - for standard input");
    const groups = {
      "Options:": own(),
      "What to read:": [...(noInputs ? [] : inputs()), ...scope()],
      "What counts:": noInputs ? [] : policy(),
      "Cluster:": live ? connection() : [],
      "Output:": output(formats),
    };
    for (const [heading, options] of Object.entries(groups))
      options.forEach((each) => command.addOption(each.helpGroup(heading)));
    command.action(() => void (invocation = { command: name, paths: command.args, flags: command.opts() }));
  }

  try {
    program.parse(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) {
      const message =
        error.code === "commander.help"
          ? "there is no such command"
          : error.message.replace(/^error: /, "").replace("\n", " ");
      throw new Failure("usage", { message, hint: "see rollstamp --help" });
    }
  }
  return invocation ?? printed;
}
