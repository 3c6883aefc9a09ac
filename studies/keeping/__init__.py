"""Backups of a whole site: its database, as plain rows that either engine can take, and its files."""

from studies.keeping.backup import write_backup
from studies.keeping.presence import present
from studies.keeping.restore import restore_backup

__all__ = ["present", "restore_backup", "write_backup"]
