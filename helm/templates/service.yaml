apiVersion: v1
kind: Service
metadata:
  name: {{ include "visitscore.name" . }}
  labels: {{- include "visitscore.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "visitscore.serviceSelector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http, appProtocol: http}
