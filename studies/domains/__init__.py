"""The families of studies. Each folder is an app that `studies.catalog` reaches through its `domain.py`."""
