"""`python -m jbandit` is the `jbandit` command."""

import sys

from jbandit.cli import main

if __name__ == "__main__":
    sys.exit(main())
