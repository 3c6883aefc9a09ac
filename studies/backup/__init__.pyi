from .restore import restore_backup
from .site_lock import present
from .write import write_backup

__all__ = ["present", "restore_backup", "write_backup"]
