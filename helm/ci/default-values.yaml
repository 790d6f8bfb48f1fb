# The least that renders.
study: demo
mlflow: {url: "http://mlflow:5000"}
auth: {apiKeysSecret: visitscore-keys}
