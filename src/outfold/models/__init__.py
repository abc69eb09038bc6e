"""Complete base pipelines: preprocessing, tuning and estimator."""
