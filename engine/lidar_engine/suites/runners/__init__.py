"""One module for each family of test runners."""
