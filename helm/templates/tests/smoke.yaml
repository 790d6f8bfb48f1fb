{{- $resources := dict "requests" (dict "cpu" "50m" "memory" "64Mi") "limits" (dict "cpu" "500m" "memory" "128Mi") -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "visitscore.name" . }}-smoke-test
  labels:
    {{- include "visitscore.labels" . | nindent 4 }}
    app.kubernetes.io/component: smoke-test
  annotations:
    helm.sh/hook: test
spec:
  {{- include "visitscore.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: smoke-test
      {{- include "visitscore.container" (list . (dict "image" .Values.image "resources" $resources)) | nindent 6 }}
      command:
        - python
        - -c
        - | {{- .Files.Get "files/smoke.py" | nindent 10 }}
      env:
        - {name: SERVICE_URL, value: "http://{{ include "visitscore.name" . }}:{{ .Values.service.port }}"}
        - {name: CHECKS_CALLERS, value: "{{ not .Values.auth.none }}"}
        {{- with .Values.smokeTest.apiKeySecret }}
        - name: API_KEY
          valueFrom: {secretKeyRef: {name: {{ quote . }}, key: key}}
        {{- end }}
