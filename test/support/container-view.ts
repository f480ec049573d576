// What the kubelet would give each container of a pod. It shares no code with the product.
const hex = (text, encoding?) => Buffer.from(text, encoding).toString("hex");
const mapValues = (map, change) => new Map(Object.entries(map ?? {}).map(([key, value]) => [key, change(value)]));

/** A stored object's values in hex: those that variables may hold, and those that files may. */
function contentOf({ kind, data, binaryData, stringData }) {
  const decoded = (map) => mapValues(map, (value) => hex(value, "base64"));
  const text = (map) => mapValues(map, (value) => hex(value));
  const variables = kind === "Secret" ? new Map([...decoded(data), ...text(stringData)]) : text(data);
  return { variables, files: new Map([...variables, ...decoded(binaryData)]) };
}

class CannotStart extends Error {}

function lookUp(objects, kind, { name, secretName = name, optional }) {
  const found = objects.findLast((each) => each.kind === kind && each.metadata.name === secretName);
  if (!found && !optional) throw new CannotStart(`no ${kind}`);
  return contentOf(found ?? {});
}

function pick(values, key, optional) {
  if (!values.has(key) && !optional) throw new CannotStart(`no key ${key}`);
  return values.get(key);
}

function variablesOf({ envFrom = [], env = [] }, objects) {
  const variables = new Map();
  for (const { prefix = "", configMapRef, secretRef } of envFrom) {
    const source = lookUp(objects, secretRef ? "Secret" : "ConfigMap", secretRef ?? configMapRef);
    for (const [key, value] of source.variables) variables.set(prefix + key, value);
  }
  for (const { name, valueFrom } of env) {
    const ref = valueFrom.secretKeyRef ?? valueFrom.configMapKeyRef;
    const source = lookUp(objects, valueFrom.secretKeyRef ? "Secret" : "ConfigMap", ref);
    const value = pick(source.variables, ref.key, ref.optional);
    if (value !== undefined) variables.set(name, value);
  }
  return variables;
}

function filesOf(volume, objects) {
  return (volume.projected ? (volume.projected.sources ?? []) : [volume]).flatMap(({ configMap, secret }) => {
    const ref = secret ?? configMap;
    const { files } = lookUp(objects, secret ? "Secret" : "ConfigMap", ref);
    if (!ref.items?.length) return [...files];
    return ref.items.map(({ key, path }) => [path, pick(files, key, ref.optional)]).filter(([, v]) => v !== undefined);
  });
}

function mountedFiles({ volumeMounts = [] }, volumes) {
  return volumeMounts.flatMap(({ name, mountPath, subPath }) =>
    volumes.get(name).flatMap(([path, value]) => {
      if (!subPath) return [[`${mountPath}/${path}`, value]];
      return `${path}/`.startsWith(`${subPath}/`) ? [[mountPath + path.slice(subPath.length), value]] : [];
    }),
  );
}

/** By container, each `$VARIABLE` and `/file` with its value. `objects` are those of the pod's namespace. */
export function containersSee({ containers, initContainers = [], volumes = [] }, objects, encoding = "utf8") {
  try {
    const files = new Map(volumes.map((volume) => [volume.name, filesOf(volume, objects)]));
    const seenBy = (container) => {
      const variables = [...variablesOf(container, objects)].map(([name, value]) => [`$${name}`, value]);
      const all = [...variables, ...mountedFiles(container, files)];
      return Object.fromEntries(all.map(([name, value]) => [name, Buffer.from(value, "hex").toString(encoding)]));
    };
    return Object.fromEntries([...initContainers, ...containers].map((each) => [each.name, seenBy(each)]));
  } catch (error) {
    if (error instanceof CannotStart) return "cannot start";
    throw error;
  }
}
