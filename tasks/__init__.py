"""Prefect tasks, one for each step."""
