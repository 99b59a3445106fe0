apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "statefuse.name" . }}
  labels: {{- include "statefuse.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "statefuse.labels" . | nindent 6 }}
