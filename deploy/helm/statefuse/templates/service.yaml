apiVersion: v1
kind: Service
metadata:
  name: {{ include "statefuse.name" . }}
  labels: {{- include "statefuse.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "statefuse.labels" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
