"""Real servers and disks for the end-to-end tests, the benchmarks and the demonstration."""
