{{- define "rollstamp.pruneRules" }}
- { apiGroups: [""], resources: [configmaps, secrets], verbs: [list{{ if not .Values.dryRun }}, patch, delete{{ end }}] }
- { apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list] }
- { apiGroups: [apps], resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets], verbs: [list] }
- { apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list] }
{{- range concat .Values.rbac.workloads .Values.rbac.extraWorkloads }}
{{- if ne .group "apps" }}
- { apiGroups: [{{ quote .group }}], resources: {{ toJson .resources }}, verbs: [list] }
{{- end }}
{{- end }}
{{- end }}

{{- define "rollstamp.pruneArgs" -}}
- prune
{{ include "rollstamp.scope" . }}
- --min-age={{ .Values.prune.minAge }}
- --settle=5m
{{- if not .Values.dryRun }}
- --apply
{{- end }}
{{- end }}

{{- if .Values.prune.enabled }}
{{- $name := printf "%s-prune" (include "rollstamp.name" .) }}
{{ include "rollstamp.account" (dict "root" . "account" $name "rules" (include "rollstamp.pruneRules" .)) }}
---
{{ include "rollstamp.cronJob" (dict "root" . "account" $name "command" "prune" "args" (include "rollstamp.pruneArgs" .) "schedule" .Values.prune.schedule) }}
{{- end }}
