"""The dynamics of a tree of rigid links."""
