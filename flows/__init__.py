"""Prefect flows and deployments: submit and wait, no arithmetic."""

from outfold.privacy import turn_telemetry_off

turn_telemetry_off()
