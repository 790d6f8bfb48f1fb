{{- define "visitscore.trainerContainer" -}}
{{ include "visitscore.container" (list . .Values.trainer) }}
command: [visitscore]
env:
  {{- include "visitscore.env" . | nindent 2 }}
  - {name: VISITSCORE_USER, value: "cronjob/{{ .Release.Namespace }}/{{ include "visitscore.name" . }}-trainer"}
  {{- range .Values.trainer.env }}
  - {{ toJson . }}
  {{- end }}
{{- with .Values.trainer.credentialsSecret | default .Values.mlflow.credentialsSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
volumeMounts:
  {{- include "visitscore.mounts" . | nindent 2 }}
  - {name: study, mountPath: /study, readOnly: true}
{{- end }}

{{- if .Values.trainer.enabled -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "visitscore.name" . }}-trainer
  labels: {{- include "visitscore.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.trainer.schedule }}
  timeZone: {{ quote .Values.trainer.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- /* The gate would refuse the same data again, and each try registers another version. */}}
      backoffLimit: 0
      activeDeadlineSeconds: {{ int .Values.trainer.deadlineSeconds }}
      template:
        metadata:
          labels:
            {{- include "visitscore.releaseLabels" . | nindent 12 }}
            app.kubernetes.io/component: trainer
        spec:
          {{- include "visitscore.pod" . | nindent 10 }}
          restartPolicy: Never
          initContainers:
            - name: train
              {{- include "visitscore.trainerContainer" . | nindent 14 }}
              args: [train, {{ printf "/study/%s" .Values.trainer.studyFile | quote }}]
          containers:
            - name: promote
              {{- include "visitscore.trainerContainer" . | nindent 14 }}
              args: [promote, {{ quote .Values.study }}{{ if not .Values.trainer.promote }}, --dry-run{{ end }}]
          volumes:
            {{- include "visitscore.volumes" (list . .Values.trainer) | nindent 12 }}
            - name: study
              persistentVolumeClaim: {claimName: {{ quote .Values.trainer.studyClaim }}, readOnly: true}
{{- end }}
