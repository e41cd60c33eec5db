import zlib

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from gccore import GclabError
from gclab_store import leases, results, tokens, work
from gclab_store.config import load_config
from gclab_store.store import Store
from gclab_store.tables import Base
from gclab_store.workers import Identity


def test_the_migrations_build_the_models_schema(store):
    with store.database.engine.connect() as connection:
        assert (
            compare_metadata(
                MigrationContext.configure(connection, opts={"compare_server_default": True}),
                Base.metadata,
            )
            == []
        )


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


def test_an_upgrade_keeps_results_and_starts_unfinished_jobs_again(store):
    Base.metadata.drop_all(store.database.engine)
    with store.database.engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE alembic_version")
    store.database.migrate("0001")
    done, running = "a" * 16, "b" * 16
    job = "'u', 0, 'd', 'a.csv', '{}', NULL, '%s', 0, NULL, NULL, 0, NULL"
    with store.database.write() as session:
        for row in [
            "users VALUES ('u', 'admin')",
            "datasets VALUES ('d', 'u', 0, 'a.csv', NULL, 'blob', '{}', '{}', '{}')",
            f"jobs VALUES ('{done}', {job % 'succeeded'}), ('{running}', {job % 'running'})",
            f"parts VALUES ('p', '{running}', 0, NULL, 0, 'succeeded', 0, 1, 0, 0, 0, NULL)",
            f"parts VALUES ('q', '{running}', 1, '{{}}', 1, 'running', 0, 1, 0, 0, 0, NULL)",
            f"result_pieces VALUES ('{done}', 'result.json', 0, :data)",
        ]:
            session.execute(text(f"INSERT INTO {row}"), {"data": zlib.compress(b"kept")})
    store.database.migrate()
    assert list(results.stream(store, "u", done, "result.json")) == [b"kept"]
    lease = leases.claim_next(store, Identity("w", "w", "cpu", 2**30, 1))
    given = work.describe(store, lease)
    assert (lease.job_id, given.part, given.finished) == (running, None, [])


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("DATABASE", "mysql://ada:hunter2@127.0.0.1/lab"),
        ("DATABASE", "postgresql://ada:hunter2@x@127.0.0.1/lab"),
        ("BROKER", "redis://:hunter2/x@127.0.0.1"),
        ("BROKER", "hunter2"),
    ],
)
def test_a_wrong_address_is_refused_without_showing_its_password(name, url, monkeypatch):
    monkeypatch.setenv(f"GCLAB_{name}_URL", url)
    with pytest.raises(GclabError, match="Write it as") as refusal:
        load_config()
    assert "hunter2" not in str(refusal.value)


def test_a_wrong_password_is_not_waited_for(lab, servers, tmp_path, monkeypatch):
    monkeypatch.setenv("GCLAB_DATABASE_URL", lab["database_url"].replace(servers[0].password, "no"))
    with pytest.raises(GclabError, match="password authentication failed"):
        Store(load_config(tmp_path), patience=3600)
