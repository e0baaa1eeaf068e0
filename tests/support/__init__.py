"""What the tests share: generated skeletons, measures, and scenes."""
