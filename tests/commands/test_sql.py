import sqlite3
from contextlib import closing

import pytest
from conftest import ScriptedChannel
from standard import step

from command_agent.commands import sql

pytest_plugins = ["standard"]

COUNT = step("sql.query", database="shop.db", query="select count(*) as n from orders")


@pytest.fixture(autouse=True)
def shop(folder):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript("""
            create table orders (id integer primary key, buyer text not null, zip text, total real);
            insert into orders values (1, 'O''Neil', '10115', 12.5), (2, 'Bo', '20095', null);
        """)


def test_values_are_bound_and_columns_stay_apart(chain, folder):
    query = "select id, id, zip from orders where buyer = :who"
    found = step("sql.query", database="shop.db", query=query, parameters={"who": "O'Neil"})
    assert chain(found)["rows"] == [{"id": 1, "id_2": 1, "zip": "10115"}]
    none = step("sql.query", database="shop.db", query=query.replace(":who", "?"), parameters=["' or 1=1 --"])
    chain(none, step("table.write", path="none.csv"))
    assert (folder / "none.csv").read_text() == "id,id_2,zip\n"


@pytest.mark.parametrize(
    "query",
    [
        "delete from orders",
        "with x as (select 1) update orders set total = 0 returning id",
        "select 1; drop table orders",
        "attach 'other.db' as other",
        "vacuum into 'other.db'",
        "pragma user_version = 7",
    ],
)
def test_a_query_changes_nothing(chain, folder, query):
    before = (folder / "shop.db").read_bytes()
    assert chain(step("sql.query", database="shop.db", query=query)).startswith("failed")
    assert [path.read_bytes() for path in folder.iterdir()] == [before]


def test_a_write_shows_how_many_rows_it_would_change(make_agent, chain):
    given = {"database": "shop.db", "query": "delete from orders where id > :id", "parameters": {"id": 0}}
    channel, plan = ScriptedChannel(), {"steps": [{"id": "w", "run": "sql.execute", "with": given}]}
    assert make_agent(channel=channel).do("a chore", plan=plan, save=False).status == "waiting"
    assert "with no undo. It changes 2 row(s)." in channel.proposals[0].preview()
    assert chain(COUNT)["rows"] == [{"n": 2}]
    assert chain(COUNT, step("sql.execute", **given, rows=None), step("sql.execute", **given, rows=None)) == {
        "count": 0
    }
    assert chain(COUNT)["rows"] == [{"n": 0}]


def test_a_misspelt_name_is_not_taken_for_a_text(chain):
    for name, query in (
        ("query", 'select sum("totl") from orders'),
        ("execute", 'delete from orders where "by" != 1'),
    ):
        assert "no such column" in chain(step(f"sql.{name}", database="shop.db", query=query))
    query = """select "buyer" as "the ""x"" one", 'a "b"' as t from "orders" where id = 2 -- "note\""""
    assert chain(step("sql.query", database="shop.db", query=query))["rows"] == [
        {'the "x" one': "Bo", "t": 'a "b"'}
    ]


@pytest.mark.parametrize(
    "query",
    [
        "insert into orders (buyer, total) values ('Cy', :total)",
        "update orders set total = :total where id = 1",
    ],
)
def test_a_column_of_numbers_gets_no_text_that_would_add_up_wrongly(chain, query):
    def change(*rows):
        return chain(step("sql.execute", database="shop.db", query=query, rows=list(rows)))

    assert "orders.total takes plain numbers" in change({"total": "3"}, {"total": "1,200.50"})
    assert "same parameter" in change({"total": 1, "a b": 1, "a-b": 2})
    assert chain(COUNT)["rows"] == [{"n": 2}]
    assert change({"total": "1200.50"}, {"total": ""}) == {"count": 2}


def test_rows_are_inserted_all_or_not_at_all(chain):
    def insert(*buyers):
        rows = [{"the buyer": buyer} for buyer in buyers]
        query = "insert into orders (buyer) values (:the_buyer)"
        return chain(step("sql.execute", database="shop.db", query=query, rows=rows))

    assert insert("Cy", "").startswith("failed")
    assert (insert(), insert("Cy", "Di"), chain(COUNT)["rows"]) == ({"count": 0}, {"count": 2}, [{"n": 4}])


def test_only_create_makes_a_file(chain, folder):
    assert "Did you mean 'shop.db'" in chain(
        step("sql.execute", database="shp.db", query="delete from orders")
    )
    assert chain(step("sql.execute", database="new.db", query="create table t (a)")) == {"count": 0}
    assert sorted(path.name for path in folder.iterdir()) == ["new.db", "shop.db"]


def test_tables_and_columns_show_without_rows(agent, folder):
    columns = "id INTEGER, buyer TEXT, zip TEXT, total REAL"
    assert agent.do("list the tables in shop.db").outputs["rows"] == [{"table": "orders", "columns": columns}]
    (folder / "a.txt").write_text("no database")
    assert (sql.describe_tables(folder / "shop.db"), sql.describe_tables(folder / "a.txt")) == (
        f"orders({columns})",
        None,
    )


def test_a_file_by_its_address_is_guarded_as_a_path(chain):
    assert chain(step("sql.query", database="sqlite:///shop.db", query="select 1 a"))["rows"] == [{"a": 1}]
    assert chain(step("sql.query", database="sqlite:///../x.db", query="select 1")).startswith("waiting")


def test_limits(chain, monkeypatch):
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select {} from n"
    monkeypatch.setattr(sql, "MAX_ROWS", 10)
    assert "over 10 rows" in chain(step("sql.query", database="shop.db", query=endless.format("i")))
    monkeypatch.setattr(sql, "MAX_SECONDS", 0)
    assert "may take 0 seconds" in chain(
        step("sql.query", database="shop.db", query=endless.format("sum(i)"))
    )


def test_parameters_can_be_typed_as_json(cli):
    words = [
        "database=shop.db",
        "query=select id from orders where total > :least",
        'parameters={"least": 10}',
    ]
    assert cli("run", "sql.query", *words, "--json").json["outputs"]["rows"] == [{"id": 1}]
