"""New species from a few photos, with NumPy alone."""
