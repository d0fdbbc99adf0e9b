"""Makes the checkout's package and the built library importable, here and in child processes."""

import os
import sys

from harness import COLFS, ROOT

PACKAGES = str(ROOT / "tools" / "python")

sys.path.insert(0, PACKAGES)
os.environ["PYTHONPATH"] = PACKAGES
os.environ["COLFS_LIBRARY"] = str(COLFS.with_name("libcolfs.so"))
