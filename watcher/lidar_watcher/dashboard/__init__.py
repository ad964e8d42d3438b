"""What `watch` shows: a thin client that turns the daemon's frames into a screen, or plain lines."""
