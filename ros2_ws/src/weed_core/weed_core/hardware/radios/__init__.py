"""LoRa radios behind one interface, and the rules for using them."""
