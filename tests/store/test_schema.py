import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gccore import GclabError
from gclab_store import tokens
from gclab_store.tables import Base


def test_the_migrations_build_the_models_schema(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_newer_database_is_refused(store):
    with store.database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(GclabError, match="newer gclab"):
        store.database.migrate()


def test_the_admin_token_is_private_lasting_and_stored_as_a_hash(store):
    token = tokens.admin_token(store)
    assert tokens.admin_token(store) == token
    assert store.config.token_file.stat().st_mode & 0o777 == 0o600
    with store.database.engine.connect() as connection:
        assert token not in str(connection.exec_driver_sql("SELECT * FROM tokens").all())
