"""Labelled photos, in the forms that users have them."""
