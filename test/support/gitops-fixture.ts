import { stringify } from "yaml";
import { git, read, repository, ROOT } from "./run.js";

export const FLUX_CHARTS = JSON.parse(read(ROOT, "fixtures/flux/edits.json")).charts;
export const FLUX_CONFIG = { ".rollstamp.yaml": stringify({ discover: true, charts: FLUX_CHARTS }) };
export const CHART_FLAGS = Object.entries(FLUX_CHARTS).map((pair) => `--chart=${pair.join("=")}`);

/** A clone of the fixture `flux` or `argo`, with the remote that its deployers name. */
export async function gitOpsRepository(name, files = {}) {
  const cwd = await repository(files, `fixtures/${name}/repo`);
  await git(cwd, "remote", "add", "origin", "https://git.example.com/shop/gitops.git");
  return cwd;
}
