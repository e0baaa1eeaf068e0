"""One package for each job. A job imports another only from that one's `__init__`, its entry point."""
