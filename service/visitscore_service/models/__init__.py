"""Which models are in service: following the registry, loading, and describing them."""
