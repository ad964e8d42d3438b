"""The daemon's work in a client's own process, where there is no daemon to ask."""
