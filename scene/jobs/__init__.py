"""What each job reads, writes and stores beyond a clip."""
