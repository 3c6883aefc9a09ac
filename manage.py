#!/usr/bin/env python
"""Takes the same commands as `onlooker`."""

from observer_site.cli import main

if __name__ == "__main__":
    main()
