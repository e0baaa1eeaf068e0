"""The only code that reads or writes Blender's data, and that knows what its versions differ in."""
