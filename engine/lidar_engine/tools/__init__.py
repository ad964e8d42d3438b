"""One record a tool; `registry` lists them."""
