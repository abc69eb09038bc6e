"""Settings and stored records, validated by pydantic."""
