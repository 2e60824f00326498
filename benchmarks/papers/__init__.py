"""The papers' comparisons and ablations, on public data. See docs/validation/papers.md."""
