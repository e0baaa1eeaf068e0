"""The foot lock, after Kovar, Schreiner and Gleicher (2002). docs/clean-feet.md has the method."""
