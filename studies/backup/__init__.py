"""Backups of a whole site: its database, as plain rows that either engine can take, and its files."""

from studies.backup.restore import restore_backup
from studies.backup.site_lock import present
from studies.backup.write import write_backup

__all__ = ["present", "restore_backup", "write_backup"]
