# Storage that only one node can mount, on a platform that assigns user ids.
study: demo
mlflow: {url: "https://mlflow.hospital.example"}
auth: {jwtIssuersConfigMap: visitscore-issuers}
publicUrl: https://scores.hospital.example
audit: {accessMode: ReadWriteOnce}
journal: {url: "redis://redis:6379"}
privateCa: {secret: hospital-ca}
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
networkPolicy: {enabled: true}
