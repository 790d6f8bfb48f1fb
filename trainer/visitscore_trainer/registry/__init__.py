"""Writing to MLflow: runs, registered versions, and the record of promotions."""
