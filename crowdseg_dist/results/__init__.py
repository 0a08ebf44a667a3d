"""The frames table: schema, commit and reading."""
