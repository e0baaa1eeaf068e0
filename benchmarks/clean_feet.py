"""Clean Feet, with its contact detection, beside Bake Action. With a skin, it solves the limbs twice."""

import surefoot
from bake_peer import beside_bake, chosen_clip, finish, operators

if __name__ == "__main__":
    surefoot.register()
    finish(beside_bake(chosen_clip(), operators.surefoot.clean_feet))
