"""Stores a job's result as a new action, with its source, its companions and its NLA strip."""
