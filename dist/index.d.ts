interface Input {
	/** What diagnostics call it. */
	readonly name: string;
	readonly text: string;
	/** Where the file lies, with `/` between folders. A stream has no path. */
	readonly path?: string;
	/** Found in a folder rather than named, so it may be any YAML or JSON. */
	readonly discovered?: boolean;
	/** The folder of the Helm chart that this file is a template of. */
	readonly chart?: string;
}
interface Place {
	readonly input: Input;
	readonly offset: number;
}
type Code = "ambiguous-source" | "bad-annotation" | "bad-base64" | "bad-config" | "bad-key" | "bad-syntax" | "bad-value" | "canary-failed" | "canary-on-delete" | "cannot-edit" | "cannot-read" | "cannot-write" | "cluster" | "duplicate-source" | "file-changed" | "fixed-revision-name" | "github" | "internal" | "key-required" | "limit" | "missing-key" | "missing-source" | "missing-workload" | "needs-render" | "no-base" | "no-canary" | "no-input" | "no-manifests" | "out-of-step" | "render-failed" | "sops-file" | "stale-stamp" | "unknown-annotation" | "unused-patch" | "usage" | "wave-blind-spot" | "will-not-roll" | "written-after-start";
/** Names keys, never values. Escaping is left to the format that shows it. */
export interface Diagnostic {
	readonly severity: "error" | "warning";
	readonly code: Code;
	readonly message: string;
	/** What to do about it. */
	readonly hint: string;
	/** Empty, with line and column 0, when no place is to blame. */
	readonly file: string;
	readonly line: number;
	readonly column: number;
}
interface Problem {
	readonly message: string;
	readonly hint: string;
	readonly place?: Place | undefined;
}
/** The job could not be done. Hosts show the diagnostic and exit with status 2. */
export declare class Failure extends Error {
	readonly name = "Failure";
	readonly diagnostic: Diagnostic;
	constructor(code: Code, problem: Problem);
}
interface ObjectId {
	readonly kind: string;
	/** Empty if the object has none. */
	readonly namespace: string;
	readonly name: string;
}
interface CustomKind {
	readonly group: string;
	readonly kind: string;
	/** Pod templates. One that an object lacks is passed over. */
	readonly templates?: readonly string[];
	/** For a kind with no template: the map that has `containers`, `volumes`, `env` and the like. */
	readonly podSpec?: string;
	/** With `podSpec`: the map that becomes the pods' annotations. */
	readonly podAnnotations?: string;
	/** With `podSpec`: lists of the names of ConfigMaps that are mounted whole. */
	readonly configMapLists?: readonly string[];
	readonly secretLists?: readonly string[];
}
interface Rule {
	/** `KIND/GLOB` or `KIND/NAMESPACE/GLOB`. */
	readonly match: string;
	readonly enabled?: boolean;
	readonly ignore?: readonly string[];
	readonly extra?: readonly string[];
	readonly reloadsFiles?: boolean;
	readonly ignoreKeys?: readonly string[];
	readonly canary?: boolean;
}
export interface Settings {
	/** The namespace of objects that state none. */
	readonly namespace?: string;
	/** Stamp only these kinds, such as `deployment` or `cronjob`. */
	readonly kinds?: readonly string[];
	readonly onlyNamespaces?: readonly string[];
	/** Stamp only workloads that ask for it, by our annotations, Wave's or Reloader's. */
	readonly optIn?: boolean;
	/** Sources to leave out, as `KIND/GLOB`. */
	readonly ignore?: readonly string[];
	/** Sources that are made elsewhere, as `KIND/GLOB`. */
	readonly external?: readonly string[];
	/** Write Wave's hash in place of stamps, on workloads that opted in to Wave. */
	readonly compat?: "wave";
	/** Remove `checksum/*` annotations from pod templates that get a stamp. */
	readonly dropChecksums?: boolean;
	/** Makes the stamps of Secrets HMACs. At least 16 bytes. */
	readonly secretKey?: Uint8Array | string;
	readonly customKinds?: readonly CustomKind[];
	readonly rules?: readonly Rule[];
}
interface StaleWorkload extends ObjectId {
	readonly file: string;
	readonly line: number;
	/** The config's target, if there is one. */
	readonly target?: string;
	/** `subject` is a source, such as `configmap/app`, or another thing that `stamp` writes. */
	readonly changes: readonly {
		readonly subject: string;
		readonly action: "add" | "update" | "remove" | "trim";
	}[];
}
export interface CheckReport {
	readonly stale: readonly StaleWorkload[];
	readonly diagnostics: readonly Diagnostic[];
}
interface GraphUse {
	readonly source: ObjectId;
	readonly found: boolean;
	/** `null` is the whole source. */
	readonly keys: readonly string[] | null;
	/** `holder` is the container, volume or annotation that the reference stands in. */
	readonly references: readonly {
		readonly via: string;
		readonly holder: string;
		readonly optional: boolean;
	}[];
	readonly producer?: ObjectId;
	/** Why it has no bearing on the stamps. */
	readonly leftOut?: string;
}
interface GraphObject extends ObjectId {
	readonly file: string;
	readonly line: number;
	readonly target?: string;
}
interface GraphWorkload extends GraphObject {
	readonly uses: readonly GraphUse[];
	/** Why it is not stamped. */
	readonly reason?: string;
}
export interface GraphReport {
	readonly workloads: readonly GraphWorkload[];
	/** The workloads that are not stamped. */
	readonly leftOut: readonly GraphWorkload[];
	/** The sources that no workload references. */
	readonly unused: readonly GraphObject[];
	readonly diagnostics: readonly Diagnostic[];
}
interface Finding {
	readonly code: "workload-missing" | "not-applied" | "source-missing" | "source-drift" | "pods-stale" | "forbidden" | "unverifiable";
	readonly source?: ObjectId;
	/** Names only. Empty when a stamp alone shows the difference. */
	readonly keys: readonly string[];
	readonly pods: readonly string[];
	/** For `pods-stale`: whether waiting will help. */
	readonly rollout?: "in-progress" | "held" | "stuck";
	readonly message: string;
	readonly remedy: string;
}
interface VerifiedWorkload extends ObjectId {
	/** None means that it is in step. */
	readonly findings: readonly Finding[];
}
export interface VerifyReport {
	readonly workloads: readonly VerifiedWorkload[];
	readonly diagnostics: readonly Diagnostic[];
}
interface File$1 {
	/** Its folders, joined by `/`, decide between sources of one name. */
	readonly name: string;
	readonly text: string;
}
/** YAML or JSON: one stream, or files that are applied together. */
export type Manifests = string | readonly File$1[];
export interface StampResult {
	/** The stamped stream. Several files are joined into one. */
	readonly text: string;
	readonly files: readonly (File$1 & {
		readonly changed: boolean;
	})[];
	/** The workloads whose stamps were added, updated or removed. */
	readonly stamped: readonly StaleWorkload[];
	readonly diagnostics: readonly Diagnostic[];
}
export interface VerifyOptions extends Settings {
	/** A file's path, in place of `KUBECONFIG` and `~/.kube/config`. */
	readonly kubeconfig?: string;
	readonly context?: string;
	/** With no manifests, look in every namespace. */
	readonly allNamespaces?: boolean;
	/** Milliseconds for one request with its retries. */
	readonly requestTimeout?: number;
	/** Milliseconds to keep looking until all is in step. */
	readonly wait?: number;
}
/** Writes the stamps into the pod templates, and leaves every other byte as it is. */
export declare function stamp(manifests: Manifests, settings?: Settings): StampResult;
/** Lists the workloads that `stamp` would change. */
export declare function check(manifests: Manifests, settings?: Settings): CheckReport;
/** Tells which workload reads which keys of which source. */
export declare function graph(manifests: Manifests, settings?: Settings): GraphReport;
/** Compares a cluster with the manifests or, given `null`, with the stamps that it holds. Only reads. */
export declare function verify(manifests: Manifests | null, options?: VerifyOptions): Promise<VerifyReport>;

export {
	File$1 as File,
};

export {};
