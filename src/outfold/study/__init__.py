"""The steps of a study and their order, free of Prefect and MLflow."""
