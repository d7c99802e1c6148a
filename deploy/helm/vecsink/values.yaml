# The image that the Dockerfile builds, in your registry. Required.
image: ""
imagePullSecrets: []

replicas: 2

# Worker keys, as in worker.properties or nested. bootstrap.servers is required. The chart's defaults:
#   group.id: <namespace>-<the Deployment's name>
#   listeners: http://0.0.0.0:8083
#   log.format: json
worker: {}

# A Secret of CONNECT_* variables, for the keys that hold one. The API listens on the pod's
# address, so it needs a login: CONNECT_REST_AUTH_TOKENS or CONNECT_REST_AUTH_USERS.
# Required, unless worker has `rest.auth: none` or requires client certificates.
existingSecret: ""

# The Go runtime follows the memory limit. Embedding in the process needs about 1Gi.
resources:
  requests:
    cpu: 250m
    memory: 256Mi
  limits:
    memory: 1Gi

# Holds models, unpacked plugins, cached vectors and rows, and the files of `vecsink verify`.
scratchSizeLimit: 8Gi

# More than the connectors' await.termination.ms, and time to commit.
terminationGracePeriodSeconds: 60

# For plugins, key stores and lists of names.
extraVolumes: []
extraVolumeMounts: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
