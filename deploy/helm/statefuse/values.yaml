# Required: the image that you built from deploy/Dockerfile and pushed.
image: ""
imagePullSecrets: []

# Required: a postgresql:// URL, without its password.
store: ""

# The name of a Secret whose keys become the environment: STATEFUSE_TOKEN, and as needed PGPASSWORD and
# STATEFUSE_STORE_PASSPHRASE. Without one, the chart makes it from `secrets`.
existingSecret: ""
secrets: {}

replicas: 2

# More options for `statefuse serve`, such as [--cors-origin, https://app.example.com].
args: []

# More of the environment, such as FORWARDED_ALLOW_IPS.
env: {}

# For files that the options name, such as a policy or a signing key.
volumes: []
volumeMounts: []

service:
  type: ClusterIP
  port: 8750

resources:
  requests:
    cpu: 250m
    memory: 256Mi
