import { fileURLToPath } from "node:url";
import { generateDtsBundle } from "dts-bundle-generator";

/** The library's type declarations, as one file. */
export function declarations() {
  const filePath = fileURLToPath(new URL("../../src/index.ts", import.meta.url));
  return generateDtsBundle([{ filePath, output: { noBanner: true, exportReferencedTypes: false } }])[0];
}
