"""The `sql.*` commands on a real PostgreSQL, with a password."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from programs import program
from standard import step

pytest_plugins = ["standard"]
pytestmark = pytest.mark.integration

PASSWORD = "tr0ub4dor-and-3"


@pytest.fixture(scope="module")
def url():
    programs, root = Path(program("initdb")).resolve().parent, Path(tempfile.mkdtemp())
    user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    (root / "password").write_text(PASSWORD)
    if user:
        shutil.chown(root, user)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def run(name, *words):
        subprocess.run([programs / name, "-D", "data", *words], cwd=root, user=user, check=True, timeout=120)

    run("initdb", "--no-sync", "-U", "ann", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", "password")
    run("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {root}", "start")
    yield f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
    run("pg_ctl", "-m", "immediate", "stop")
    shutil.rmtree(root)


@pytest.fixture(autouse=True)
def shop(url, monkeypatch):
    import psycopg

    monkeypatch.setenv("COMMAND_AGENT_DATABASE_SHOP", url)
    with psycopg.connect(url) as connection:
        connection.execute("""
            drop table if exists orders;
            create table orders (id serial primary key, buyer text not null, day date, total numeric(8, 2));
            insert into orders (buyer, day, total) values ('O''Neil', '2025-03-01', 12.50);
        """)


def query(text, **more):
    return step("sql.query", database="shop", query=text, **more)


def test_rows_are_written_and_read_with_bound_values(chain):
    def insert(*buyers):
        rows = [{"buyer": buyer, "day": "2025-03-02", "total": "7.25"} for buyer in buyers]
        text = "insert into orders (buyer, day, total) values (:buyer, :day, :total)"
        return chain(step("sql.execute", database="shop", query=text, rows=rows))

    assert insert("Cy", "").startswith("failed")
    assert insert("Cy; Di", "100%") == {"count": 2}
    found = query(
        "select buyer, day, total from orders where buyer not like '1%' and day >= :day order by id;",
        parameters={"day": "2025-03-01"},
    )
    assert chain(found)["rows"] == [
        {"buyer": "O'Neil", "day": "2025-03-01", "total": 12.5},
        {"buyer": "Cy; Di", "day": "2025-03-02", "total": 7.25},
    ]
    [table] = chain(step("sql.tables", database="shop"))["rows"]
    assert table == {"table": "orders", "columns": "id INTEGER, buyer TEXT, day DATE, total NUMERIC(8, 2)"}


def test_a_colon_in_quotes_is_text_and_a_parameter_can_be_cast(chain):
    text = "insert into orders (buyer, day) values ('Re :day ' || :buyer, :day::date) -- it's :new"
    rows = [{"buyer": "Cy", "day": "2025-03-02"}]
    assert chain(step("sql.execute", database="shop", query=text, rows=rows)) == {"count": 1}
    text = r"""select buyer, '{"a":1}'::jsonb || :more::jsonb "to :do", E'it\'s :x' e, $$it's \:y::z$$ d
        from orders where day = :day::date"""
    assert chain(query(text, parameters={"more": {"b": None}, "day": "2025-03-02"}))["rows"] == [
        {"buyer": "Re :day Cy", "to :do": {"a": 1, "b": None}, "e": "it's :x", "d": r"it's \:y::z"}
    ]


def test_no_statement_is_prepared_since_a_pooler_would_pass_it_on(chain):
    text = "insert into orders (buyer, total) select :buyer, count(*) from pg_prepared_statements"
    assert chain(step("sql.execute", database="shop", query=text, rows=[{"buyer": "Cy"}] * 9)) == {"count": 9}
    assert chain(query("select max(total) n from orders where buyer = 'Cy'"))["rows"] == [{"n": 0}]


@pytest.mark.parametrize(
    "text",
    [
        "delete from orders",
        "with gone as (delete from orders returning id) select * from gone",
        "select 1; commit; delete from orders",
        "select setval('orders_id_seq', 99)",
        "select * into copied from orders",
    ],
)
def test_a_query_changes_nothing(chain, text):
    assert chain(query(text)).startswith("failed")
    state = query(
        "select (select count(*) from orders) n, last_value, to_regclass('copied') t from orders_id_seq"
    )
    assert chain(state)["rows"] == [{"n": 1, "last_value": 1, "t": None}]


def test_a_connection_lost_at_the_commit_is_unsure(chain, url):
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute("""
            create or replace function hang_up() returns trigger language plpgsql
                as 'begin perform pg_terminate_backend(pg_backend_pid()); return null; end';
            create constraint trigger late after delete on orders initially deferred
                for each row execute function hang_up();
        """)
    assert chain(step("sql.execute", database="shop", query="delete from orders")).startswith("unsure")


def test_the_password_is_neither_shown_nor_kept(cli, store, url, home):
    store("count", steps=[{"id": "q", "run": "sql.query", "with": query("select count(*) from orders")[1]}])
    right = cli("run", "count", "--json")
    wrong = cli("run", "count", env={"COMMAND_AGENT_DATABASE_SHOP": url.replace(PASSWORD, f"{PASSWORD}x")})
    assert (right.code, "password authentication failed" in wrong.err) == (0, True)
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert PASSWORD not in right.out + right.err + wrong.err + kept.decode("latin-1")
