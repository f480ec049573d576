{{- define "rollstamp.syncRules" }}
{{- $watch := ternary (list "watch") list (eq .Values.mode "deployment") }}
{{- $patch := ternary list (list "patch") .Values.dryRun }}
{{- $list := ternary (list "list") list (or .Values.rbac.listSecrets (eq .Values.mode "deployment")) }}
- { apiGroups: [""], resources: [configmaps], verbs: {{ concat (list "get" "list") $watch | toJson }} }
- { apiGroups: [""], resources: [secrets], verbs: {{ concat (list "get") $list $watch | toJson }} }
- { apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list] }
- { apiGroups: [apps], resources: [replicasets], verbs: [list] }
{{- if not .Values.dryRun }}
- { apiGroups: [""], resources: [events], verbs: [create] }
{{- end }}
{{- range concat .Values.rbac.workloads .Values.rbac.extraWorkloads }}
- { apiGroups: [{{ quote .group }}], resources: {{ toJson .resources }}, verbs: {{ concat (list "get" "list") $watch $patch | toJson }} }
{{- end }}
{{- end }}
{{- include "rollstamp.account" (dict "root" . "account" (include "rollstamp.name" .) "rules" (include "rollstamp.syncRules" .)) }}
