"""What Mirror, Trim and Retime read and write."""
