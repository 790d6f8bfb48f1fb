{{/* What the spec of every pod has. */}}
{{- define "visitscore.pod" -}}
serviceAccountName: {{ include "visitscore.name" . }}
automountServiceAccountToken: false
{{- /* A Service named visitscore would set VISITSCORE_PORT=tcp://..., which is one of our settings. */}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container has. Takes the root, and the values that hold `image` and `resources`. */}}
{{- define "visitscore.container" -}}
{{- $root := first . }}
{{- $image := (last .).image -}}
{{- if $image.digest -}}
image: "{{ $image.repository }}@{{ $image.digest }}"
{{- else -}}
image: "{{ $image.repository }}:{{ $image.tag | default $root.Chart.AppVersion }}"
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson (last .).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The variables, mounts and volumes that the service and the trainer share. */}}
{{- define "visitscore.env" -}}
- {name: TMPDIR, value: /tmp}
- {name: VISITSCORE_HOME, value: /var/lib/visitscore}
{{- with .Values.mlflow.url }}
- {name: MLFLOW_TRACKING_URI, value: {{ quote . }}}
{{- end }}
{{- if or .Values.privateCa.configMap .Values.privateCa.secret }}
- {name: SSL_CERT_FILE, value: /etc/visitscore/ca/{{ .Values.privateCa.key }}}
- {name: REQUESTS_CA_BUNDLE, value: /etc/visitscore/ca/{{ .Values.privateCa.key }}}
{{- end }}
{{- end }}

{{- define "visitscore.mounts" -}}
- {name: tmp, mountPath: /tmp}
- {name: home, mountPath: /var/lib/visitscore}
{{- if or .Values.privateCa.configMap .Values.privateCa.secret }}
- {name: ca, mountPath: /etc/visitscore/ca, readOnly: true}
{{- end }}
{{- end }}

{{/* Takes the root, and the values that hold `scratchSize`. */}}
{{- define "visitscore.volumes" -}}
{{- $ca := (first .).Values.privateCa -}}
- {name: tmp, emptyDir: {sizeLimit: {{ (last .).scratchSize }}}}
- {name: home, emptyDir: {sizeLimit: {{ (last .).scratchSize }}}}
{{- /* Only the one key, since a CA's Secret may hold its private key too. */}}
{{- $items := list (dict "key" $ca.key "path" $ca.key) | toJson }}
{{- if $ca.configMap }}
- {name: ca, configMap: {name: {{ quote $ca.configMap }}, items: {{ $items }}}}
{{- else if $ca.secret }}
- {name: ca, secret: {secretName: {{ quote $ca.secret }}, items: {{ $items }}}}
{{- end }}
{{- end }}
