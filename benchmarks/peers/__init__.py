"""The product beside its alternatives. docs/validation/speed.md has the method."""
