"""Measures barge beside its peers. docs/performance.md gives the method."""
