{{- if and (eq .Values.audit.destination "volume") (not .Values.audit.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "visitscore.auditClaim" . }}
  labels: {{- include "visitscore.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [{{ .Values.audit.accessMode }}]
  {{- with .Values.audit.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.audit.size }}}
{{- end }}
