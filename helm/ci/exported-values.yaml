# No registry, behind a mesh.
modelsClaim: visitscore-models
auth: {none: true}
audit: {destination: stdout}
