{{- with .Values.config }}
apiVersion: v1
kind: ConfigMap
{{ include "rollstamp.metadata" (dict "root" $ "name" (include "rollstamp.name" $) "namespace" $.Release.Namespace) }}
data:
  rollstamp.yaml: {{ toYaml . | quote }}
{{- end }}
