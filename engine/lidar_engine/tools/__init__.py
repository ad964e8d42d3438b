"""One module a tool; `registry` lists them."""
