{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "visitscore.name" . }}-dashboard
  labels: {{- merge (include "visitscore.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  visitscore.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
