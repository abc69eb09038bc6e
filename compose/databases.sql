-- One database each: Prefect and MLflow both keep a table named alembic_version.
CREATE DATABASE prefect;
CREATE DATABASE mlflow;
