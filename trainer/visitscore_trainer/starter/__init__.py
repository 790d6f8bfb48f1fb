"""A first study file for a table: guesses at its columns, and the TOML that explains them."""
