"""What all operators and panels are built on."""
