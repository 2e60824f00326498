"""What a drive leaves behind."""
