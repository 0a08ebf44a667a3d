import sys

from crowdseg_dist.cli.main import main

sys.exit(main())
