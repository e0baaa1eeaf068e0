"""Libraries of clips, their graphs and what is made of them, in a .blend."""
