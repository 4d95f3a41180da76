"""These modules hold what formats and views share."""
