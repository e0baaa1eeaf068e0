"""Clean Feet: its operators, panels and overlay."""
