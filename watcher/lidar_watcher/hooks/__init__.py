"""What an agent client's hooks run. Standard library only, and quick to import."""
