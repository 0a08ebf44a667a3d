"""The only importer of Ray: tasks, retries and progress."""
