"""Prefect flows and deployments: submit and wait, no arithmetic."""
