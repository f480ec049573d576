// Runs a kubeconfig's credential plugin.
import { execFile } from "node:child_process";
import { type Fields, fieldsAt, listAt, textAt, type Value, valueAt } from "../core/value.js";
import { environmentWithoutCredentials } from "../system/process.js";

const EXTENSION = "client.authentication.k8s.io/exec";
// Time enough for a login in a browser. Without a limit, a plugin that hangs would block every later request.
const LONGEST_RUN = 300_000;
const CLUSTER_FIELDS = ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"];

function clusterInfo(cluster: Fields, ca: Buffer | undefined): object {
  const extension = listAt(cluster, "extensions").find((each) => textAt(each, "name") === EXTENSION);
  return {
    ...Object.fromEntries(CLUSTER_FIELDS.map((key) => [key, cluster[key] || undefined])),
    "certificate-authority-data": ca?.toString("base64"),
    config: valueAt(extension, ["extension"]) ?? null,
  };
}

function pluginEnvironment(exec: Fields, cluster: Fields, ca: Buffer | undefined): NodeJS.ProcessEnv {
  const spec = { cluster: exec.provideClusterInfo === true ? clusterInfo(cluster, ca) : undefined, interactive: false };
  const own = listAt(exec, "env").map((each) => [textAt(each, "name") ?? "", textAt(each, "value") ?? ""] as const);
  return {
    ...environmentWithoutCredentials(),
    ...Object.fromEntries(own),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
  };
}

/** Gives the `status` of the ExecCredential that the plugin prints. */
export async function runExecPlugin(
  exec: Fields,
  { cluster, ca, signal }: { cluster: Fields; ca: Buffer | undefined; signal: AbortSignal },
): Promise<Fields> {
  const command = textAt(exec, "command");
  if (!command) throw new Error("the exec plugin has no command");
  const args = listAt(exec, "args").map((arg) => (typeof arg === "string" ? arg : JSON.stringify(arg)));
  const output = await new Promise<string>((resolve, reject) => {
    const options = { env: pluginEnvironment(exec, cluster, ca), signal, timeout: LONGEST_RUN };
    execFile(command, args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      // The error's own message quotes the arguments, which may hold a client secret.
      const notFound = `${command} is not installed. ${textAt(exec, "installHint") ?? ""}`;
      reject(new Error(error.code === "ENOENT" ? notFound : stderr || `${command} failed (${error.code})`));
    }).stdin?.end();
  });
  try {
    return fieldsAt(JSON.parse(output) as Value, "status");
  } catch {
    // The message of a JSON error quotes the output, which may hold a token.
    throw new Error("the exec plugin printed no JSON");
  }
}
