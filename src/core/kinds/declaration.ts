// How a workload kind is described, by the built-in rows and by the config's `customKinds` alike.
// A path is field names joined by dots. `name[]` is each item of a list, and `*` each value of a map.

/** A field that holds the name of one source. */
export interface NameField {
  readonly kind: "ConfigMap" | "Secret";
  /** The path of the name. */
  readonly name: string;
  /** The path of the keys that the pod reads. Where none is stated, the pod reads every key. */
  readonly key?: string;
  /** How the operator hands it to the pod. The default is `file`. */
  readonly as?: "env" | "file";
}

/** Where one kind of pod takes its annotations and names its sources. */
export interface PodDeclaration {
  /** A pod template. It stands for `podSpec` and `podAnnotations`. */
  readonly template?: string;
  /** For a kind with no template: the map that has `containers`, `volumes`, `env` and the like. */
  readonly podSpec?: string;
  /** The map that becomes the pods' annotations. */
  readonly podAnnotations?: string;
  /** The pods exist if this field is set, and is not empty or false. The default is the pod spec. */
  readonly presentIf?: string;
  /** This entry does not apply if one of these fields is set, and is not false. */
  readonly absentIf?: readonly string[];
  /** More pod specs whose sources are stamped in the same annotations. */
  readonly morePodSpecs?: readonly string[];
  /** More maps that have `env`, `envFrom` or `volumeMounts`. */
  readonly containers?: readonly string[];
  /** More lists in the form of a container's `env`. */
  readonly envLists?: readonly string[];
  /** More lists in the form of a container's `envFrom`. */
  readonly envFromLists?: readonly string[];
  /** Lists of the names of ConfigMaps that are mounted whole. */
  readonly configMapLists?: readonly string[];
  readonly secretLists?: readonly string[];
  readonly references?: readonly NameField[];
}

/** Why a changed template will not reach the pods by itself. */
export interface Hold {
  /** It keeps only a changed annotation from restarting the pods. */
  readonly onlyStamps?: boolean;
  readonly reason: string;
  readonly remedy: string;
}

/** A hold, and when it applies. With no `field` it always does. */
export interface HoldDeclaration extends Hold {
  readonly field?: string;
  /** In place of `field`: an annotation or a label of the workload. */
  readonly annotation?: string;
  readonly label?: string;
  /** It applies if the field has one of these values. `null` stands for an absent field. */
  readonly is?: readonly (string | number | boolean | null)[];
  /** It applies unless the field has one of these values. */
  readonly isNot?: readonly (string | number | boolean | null)[];
  /** It applies if the field is a number, or a percentage, above this one. */
  readonly above?: number;
  /** It applies if the field is a list with no item of this `type`. */
  readonly lacksType?: string;
  /** It does not apply to a stamp that a container's variable reads through `fieldRef`. */
  readonly unlessEnvReadsStamp?: boolean;
}

/** The names by which users call a kind. */
export interface KindNames {
  readonly group: string;
  readonly kind: string;
  /** The resource's name in the API. The default is the kind's English plural, in lower case. */
  readonly plural?: string;
  readonly shortNames?: readonly string[];
}

/** A workload kind. */
export interface CustomKind extends KindNames, Omit<PodDeclaration, "template"> {
  /** The API versions that the paths fit. The default is every version. */
  readonly versions?: readonly string[];
  /** Pod templates. One that an object lacks is skipped. */
  readonly templates?: readonly string[];
  /** For a kind with several kinds of pod, where `templates` cannot say enough. */
  readonly pods?: readonly PodDeclaration[];
  readonly holds?: readonly HoldDeclaration[];
  /** Stamp it only where `alsoKinds`, `kinds` or `rollstamp/enabled` asks. */
  readonly offByDefault?: boolean;
  /** The kind that stands between it and its pods. `null` if it owns them itself; absent if unknown. */
  readonly podsThrough?: "ReplicaSet" | "ReplicationController" | null;
  /** Each run reads the current config, and earlier runs are meant to keep their stamps. */
  readonly runsToCompletion?: boolean;
  /** A field that makes the server refuse any change of the template. */
  readonly fixedBy?: string;
  /** A reference to another workload that holds the template. */
  readonly templateRef?: string;
}
