"""One folder a component, with its keys, its solve and its reading. `table` lists them."""
