{{- if not (regexMatch "^postgres(ql)?://" .Values.store) }}
{{- fail "set store to a postgresql:// URL, as pods cannot share a file" }}
{{- end }}
{{- if regexMatch "://[^/@]*:[^/@]*@|[?&]password=" .Values.store }}
{{- fail "take the password out of store, and give it as PGPASSWORD in the secret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "statefuse.name" . }}
  labels: {{- include "statefuse.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "statefuse.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "statefuse.labels" . | nindent 8 }}
      annotations:
        checksum/secrets: {{ toJson .Values.secrets | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "statefuse.labels" . | nindent 14 }}
      containers:
        - name: hub
          image: {{ required "set image to one that was built from deploy/Dockerfile" .Values.image | quote }}
          args: {{ toStrings .Values.args | toJson }}
          env:
            - name: STATEFUSE_STORE
              value: {{ .Values.store | quote }}
            {{- range $name, $value := .Values.env }}
            - name: {{ $name | quote }}
              value: {{ $value | quote }}
            {{- end }}
          envFrom:
            - secretRef:
                name: {{ .Values.existingSecret | default (include "statefuse.name" .) | quote }}
          ports:
            - name: http
              containerPort: 8750
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:  # Requests keep coming until every node has heard that the pod is leaving.
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{ toJson .Values.resources }}
          volumeMounts: {{ append .Values.volumeMounts (dict "name" "tmp" "mountPath" "/tmp") | toJson }}
      volumes: {{ append .Values.volumes (dict "name" "tmp" "emptyDir" dict) | toJson }}
