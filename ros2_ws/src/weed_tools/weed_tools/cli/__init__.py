"""The weedscout command. Each sub-command imports what is slow to load only when it runs."""
