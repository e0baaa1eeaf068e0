"""Import Clips and Export."""
