"""The HTML report of a training. A kind's own sections are in its folder's `report.py`."""
