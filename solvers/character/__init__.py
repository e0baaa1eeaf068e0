"""What a rig's bones are: its limbs, pelvis and roles, and how they are found."""
