"""Quality gates, and a guard whose rollback can be undone."""
