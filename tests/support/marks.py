import pytest

sqlite_only = pytest.mark.parametrize("backend", ["sqlite"])
mariadb_only = pytest.mark.parametrize("backend", ["mariadb"])
