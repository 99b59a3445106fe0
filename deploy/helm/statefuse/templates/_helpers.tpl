{{- define "statefuse.name" -}}
{{ ternary .Release.Name (printf "%s-statefuse" .Release.Name) (contains "statefuse" .Release.Name) }}
{{- end }}

{{- define "statefuse.labels" -}}
app.kubernetes.io/name: statefuse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
