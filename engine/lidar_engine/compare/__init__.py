"""Which errors a tree has that another lacks: for `--since`, the guard and a late baseline."""
