"""The papers' comparisons and ablations, repeated on public data. See docs/papers.md."""
