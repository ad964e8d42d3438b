"""Reading package.json scripts as lists of steps, without running them."""
