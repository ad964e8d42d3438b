"""`python -m lidar_watcher.cli`, for starting this very install whatever PATH holds."""

import sys

from lidar_watcher.cli import main

sys.exit(main())
