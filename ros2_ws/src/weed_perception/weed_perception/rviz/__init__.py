"""What RViz shows of the map."""
