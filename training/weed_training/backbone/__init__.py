"""Making the backbone that `teach` starts from. Its card says how."""
