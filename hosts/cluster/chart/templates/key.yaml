{{- if not .Values.secretKey.existingSecret }}
{{- $name := include "rollstamp.name" . }}
{{- $old := dig "data" .Values.secretKey.key "" (lookup "v1" "Secret" .Release.Namespace $name) }}
apiVersion: v1
kind: Secret
{{ include "rollstamp.metadata" (dict "root" . "name" $name "namespace" .Release.Namespace) }}
data:
  {{ quote .Values.secretKey.key }}: {{ $old | default (randAlphaNum 48 | b64enc) }}
{{- end }}
