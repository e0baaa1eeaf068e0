"""What Retarget reads, writes and stores."""
