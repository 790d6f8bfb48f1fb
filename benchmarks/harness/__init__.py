"""What the benchmarks share: data, models, processes, clocks and tables."""
