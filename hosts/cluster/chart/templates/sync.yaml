{{- $name := include "rollstamp.name" . }}
{{- $pod := dict "root" . "account" $name "command" "sync" "args" (include "rollstamp.syncArgs" .) "schedule" .Values.schedule }}
{{- if eq .Values.mode "cronjob" }}
{{ include "rollstamp.cronJob" $pod }}
{{- else }}
apiVersion: apps/v1
kind: Deployment
{{ include "rollstamp.metadata" (dict "root" . "name" $name "namespace" .Release.Namespace) }}
spec:
  replicas: 1
  # Two pods with different keys would rewrite each other's records. The new pod acts on what changed in the gap.
  strategy: { type: Recreate }
  selector:
    matchLabels:
      {{- include "rollstamp.selector" . | nindent 6 }}
      app.kubernetes.io/component: sync
  template:
    {{- include "rollstamp.pod" $pod | nindent 4 }}
{{- end }}
