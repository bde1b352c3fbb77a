"""The networks that carry LDU heads."""
