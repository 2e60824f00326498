"""From runs to maps, prescriptions and reports. This needs the `map` extra."""
