"""Training and export of weedscout models. Torch lives only here."""
