"""One typed function and one report for each command. `iktools` itself exports them."""
