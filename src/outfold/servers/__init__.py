"""Starting, finding and stopping the Prefect and MLflow servers."""
