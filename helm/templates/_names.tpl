{{/* At most 44 characters: a CronJob's name may have 52, and ours ends in "-trainer". */}}
{{- define "visitscore.name" -}}
{{- $name := ternary .Release.Name (printf "%s-visitscore" .Release.Name) (contains "visitscore" .Release.Name) -}}
{{- if gt (len $name) 44 -}}
{{- $name = printf "%s-%s" (trunc 35 $name) (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "visitscore.releaseLabels" -}}
app.kubernetes.io/name: visitscore
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "visitscore.labels" -}}
{{ include "visitscore.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The component keeps requests away from the trainer's and the smoke test's pods. */}}
{{- define "visitscore.serviceSelector" -}}
{{ include "visitscore.releaseLabels" . }}
app.kubernetes.io/component: service
{{- end }}

{{- define "visitscore.auditClaim" -}}
{{ .Values.audit.existingClaim | default (printf "%s-audit" (include "visitscore.name" .)) }}
{{- end }}

{{- define "visitscore.publicUrl" -}}
{{ .Values.publicUrl | default (ternary (printf "https://%s" .Values.ingress.host) "" .Values.ingress.enabled) }}
{{- end }}
