"""Clean Feet beside Blender's Bake Action, and its time and memory on ever longer clips.

With a BVH file as its argument it uses that clip, and otherwise a generated walk of 2,752 frames.
"""

import surefoot
from bake_peer import beside_bake, chosen_clip, finish, operators

if __name__ == "__main__":
    surefoot.register()
    finish(beside_bake(chosen_clip(), operators.surefoot.clean_feet))
