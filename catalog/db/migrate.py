"""Makes the schema on first use, and upgrades an older one after backing it up."""

import logging
from pathlib import Path

from catalog.db.backup import back_up
from catalog.db.database import Database
from catalog.db.revisions import known_revisions, migrate, stored_revision
from catalog.errors import NakupError

log = logging.getLogger(__name__)


def ensure_schema(database: Database, backup_folder: Path | None) -> None:
    """With no folder, an upgrade makes no backup."""
    revision, latest = stored_revision(database), known_revisions()[-1]
    if revision == latest:
        return
    if revision is not None and backup_folder is not None:
        backup = backup_folder / f"before-schema-{latest}.db"
        try:
            # After an upgrade that failed halfway, the backup from the first try is the whole one.
            if database.is_sqlite or not backup.exists():
                back_up(database, backup)
        except NakupError as error:
            raise NakupError(
                f"The database needs an upgrade, and the backup before it failed. {error} "
                "To go on without one, run: nakup db upgrade --no-backup"
            ) from error
        log.info("Upgrading the database. Its backup is %s.", backup)
    migrate(database)
