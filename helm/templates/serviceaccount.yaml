apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "visitscore.name" . }}
  labels: {{- include "visitscore.labels" . | nindent 4 }}
automountServiceAccountToken: false
