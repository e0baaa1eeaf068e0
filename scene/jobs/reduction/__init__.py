"""What Reduce Keys reads and writes."""
