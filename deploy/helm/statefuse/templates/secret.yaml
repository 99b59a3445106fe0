{{- if not .Values.existingSecret }}
{{- $_ := required "set existingSecret, or secrets.STATEFUSE_TOKEN" .Values.secrets.STATEFUSE_TOKEN }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "statefuse.name" . }}
  labels: {{- include "statefuse.labels" . | nindent 4 }}
stringData:
  {{- range $name, $value := .Values.secrets }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
{{- end }}
