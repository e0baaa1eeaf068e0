"""Runs the tests inside a Blender executable: blender --background --python tests/in_blender.py -- ARGS."""

import os
import sys
from pathlib import Path

if packages := os.environ.get("SUREFOOT_TEST_PACKAGES"):
    sys.path.append(packages)

import pytest

os.chdir(Path(__file__).resolve().parents[1])
sys.exit(pytest.main(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []))
