"""The pieces that formats and views share."""
