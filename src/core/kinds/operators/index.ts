import { BATCH_KINDS } from "./batch.js";
import { DATA_KINDS } from "./data.js";
import { ELASTIC_KINDS } from "./elastic.js";
import { MONITORING_KINDS } from "./monitoring.js";
import type { OperatorKind } from "./operator.js";
import { VICTORIA_METRICS_KINDS } from "./victoria-metrics.js";

export const OPERATOR_KINDS: readonly OperatorKind[] = [
  ...MONITORING_KINDS,
  ...VICTORIA_METRICS_KINDS,
  ...ELASTIC_KINDS,
  ...DATA_KINDS,
  ...BATCH_KINDS,
];
