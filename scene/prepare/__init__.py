"""What Prepare Clip changes in a scene: the frames of an action, and the size of a character."""
