from tests.support.marks import sqlite_only


@sqlite_only
def test_small_caches_also_replace_open_connections_and_keep_their_other_settings(database):
    def read_pragmas():
        with database.read() as db:
            return [db.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("cache_size", "foreign_keys")]

    assert read_pragmas() == [-16000, 1]
    database.use_small_caches()
    assert read_pragmas() == [-4000, 1]
