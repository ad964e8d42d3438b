"""Which errors are new to a session. Pure: no I/O and no clock."""
