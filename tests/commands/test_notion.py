import random
import socket

import pytest
from conftest import ScriptedChannel
from notion_fixtures import CREATE, Fault, serve_notion  # noqa: F401

APPEND = "PATCH /v1/blocks"
SEVERAL_REQUESTS = ("漢字🙂" * 300 + "\n\n") * 400


def ok(agent, name, **arguments):
    result = agent.run(f"notion.{name}", arguments)
    assert result.status == "done", result.error
    return result.outputs


def insert(agent, text="", database="Notes", **properties):
    return agent.run("notion.insert", {"database": database, "properties": properties, "text": text})


def add_page(notion, source, title, **values):
    properties = {"Title": {"title": [{"text": {"content": title}}]}} | values
    return notion.workspace.create({"parent": {"data_source_id": source["id"]}, "properties": properties})


@pytest.fixture
def tasks(notion):
    notion.workspace.add_user("Ada", "ada@example.com")
    columns = {
        "Title": "title",
        "Note": "rich_text",
        "Cost": "number",
        "Kind": ("select", ["Bug"]),
        "Tags": ("multi_select", ["Home"]),
        "State": ("status", ["Open", "Done"]),
        "Due": "date",
        "Paid": "checkbox",
        "Link": "url",
        "Mail": "email",
        "Phone": "phone_number",
        "Owner": "people",
        "See": ("relation", notion.notes["id"]),
        "Files": "files",
        "Where": "place",
        "Checked": "verification",
        "Made": "created_time",
    }
    return notion.workspace.add_database("Tasks", columns)


def test_a_database_is_found_by_name_id_or_link(agent, notion):
    notion.workspace.add_database("Notes of 2025", {"Name": "title"})
    container = notion.notes["parent"]["database_id"]
    link = f"https://www.notion.so/team/Notes-{container.replace('-', '')}?v={'a' * 32}&pvs=4"
    for reference in (" notes ", notion.notes["id"], container, link):
        found = ok(agent, "find_database", database=reference)
        assert (found["id"], found["columns"]["Keywords"]) == (notion.notes["id"], "multi_select")


def test_a_close_or_shared_name_is_reported_and_never_taken(agent, notion):
    assert "Close: 'Notes'" in insert(agent, database="Note").error
    twin = notion.workspace.add_database("Notes", {"Name": "title"}, notion.notes["parent"]["database_id"])
    for reference in ("Notes", twin["url"]):
        result = insert(agent, database=reference)
        assert result.status == "failed"
        assert twin["id"] in result.error and notion.notes["id"] in result.error
    assert CREATE not in notion.requests


def test_every_writable_type_is_written_read_back_and_cleared(agent, notion, tasks):
    values = {
        "Title": "Mend the roof 🏠",
        "Note": "🙂" * 1500,
        "Cost": 12.5,
        "Kind": "Bug",
        "Tags": ["Home", "Urgent"],
        "State": "Open",
        "Due": "2026-03-01/2026-03-05",
        "Paid": True,
        "Link": "https://example.com",
        "Mail": "ada@example.com",
        "Phone": "+44 20 7946 0000",
        "Owner": ["Ada"],
        "See": [add_page(notion, notion.notes, "Roofs")["id"]],
        "Files": ["https://example.com/plan.pdf"],
        "Where": {"lat": 51.5, "lon": -0.1, "name": "Home", "address": None},
        "Checked": True,
    }
    page = ok(agent, "insert", database="Tasks", properties=values)
    read = ok(agent, "read", page=page["url"])["properties"]
    assert read.pop("Made") and read == values

    ok(agent, "update", page=page["id"], properties=dict.fromkeys(values, "") | {"Cost": None})
    read = ok(agent, "read", page=page["id"])["properties"]
    assert {name for name, value in read.items() if value} == {"Cost", "Made"}


def test_values_are_taken_as_people_and_tables_write_them(agent, notion, tasks):
    roofs = add_page(notion, notion.notes, "Roofs")
    typed = {"title": 7, "cost": "0", "tags": "home, HOME, Shed", "state": "done", "paid": "yes"}
    typed |= {"due": "2026-03-01 14:30+01:00", "owner": "ADA@example.com", "see": "Roofs"}
    read = ok(agent, "read", page=insert(agent, database="Tasks", **typed).outputs["id"])["properties"]
    assert [read[name.title()] for name in typed] == [
        *("7", 0, ["Home", "Shed"], "Done", True),
        *("2026-03-01T14:30:00+01:00", ["Ada"], [roofs["id"]]),
    ]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"Tgas": ["a"]}, "Did you mean 'Tags'"),
        ({"Tags": ["a, b"]}, "no comma"),
        ({"Tags": [str(n) for n in range(101)]}, "100"),
        ({"State": "Later"}, "Open, Done"),
        ({"Cost": "a lot"}, "Cost"),
        ({"Due": "soonish"}, "not a clear date"),
        ({"Made": "2026-01-01"}, "cannot be written"),
        ({"Owner": ["Bob"]}, "no members"),
        ({"See": ["Nothing"]}, "no related pages"),
        ({"Files": ["plan.pdf"]}, "URLs"),
    ],
)
def test_a_bad_value_names_its_cause_and_writes_nothing(agent, notion, tasks, values, cause):
    result = insert(agent, database="Tasks", Title="x", **values)
    assert (result.status, notion.workspace.all("page")) == ("failed", [])
    assert cause in result.error


def test_any_text_arrives_exactly_and_in_one_request(agent, notion):
    chance = random.Random(3)
    bits = [
        "a",
        "# h",
        "**b**",
        "{{ x }}",
        " ",
        "\n",
        "\n\n",
        "\r\n",
        "\t",
        "🙂",
        "👩‍👩‍👧",
        "漢",
        "\\",
        "x" * 1999,
    ]
    texts = ["", "\n\n", "a" + "🙂" * 3000, "a\n\n" * 5000, "\n\n" * 300]
    texts += ["".join(chance.choices(bits, k=chance.randrange(1500))) for _ in range(12)]
    for text in texts:
        assert notion.workspace.text(insert(agent, text, Title="t").outputs["id"]) == text
    assert not any(request.startswith(APPEND) for request in notion.requests)


def test_a_text_beyond_one_request_is_sent_in_parts(agent, notion):
    page = insert(agent, SEVERAL_REQUESTS, Title="t").outputs["id"]
    ok(agent, "append", page=page, text=SEVERAL_REQUESTS)
    assert notion.workspace.text(page) == f"{SEVERAL_REQUESTS}\n\n{SEVERAL_REQUESTS}"
    unbroken = "漢" * 400_000
    assert notion.workspace.text(insert(agent, unbroken).outputs["id"]).replace("\n\n", "") == unbroken


def test_a_later_part_that_fails_is_unsure_and_names_the_page(agent, notion):
    notion.faults.append(Fault(APPEND, 403, after=1))
    result = insert(agent, SEVERAL_REQUESTS, Title="t")
    (page,) = notion.workspace.all("page")
    assert result.status == "unsure"
    assert f"{page['url']} got 2 of the text's 3 parts" in result.error


def test_query_pages_filters_and_sorts(agent, notion, tasks):
    for n in range(230):
        tags = {"multi_select": [{"name": "Home"}] * (n % 2)}
        add_page(notion, tasks, f"task {n}", Cost={"number": n}, Tags=tags)

    def costs(**arguments):
        return [row["Cost"] for row in ok(agent, "query", database="Tasks", **arguments)["rows"]]

    assert costs() == list(range(230))
    assert costs(sort="cost", descending=True, limit=2) == [229, 228]
    assert costs(where={"tags": "home", "Cost": {"greater_than": 3, "less_than": 9}}) == [5, 7]
    assert costs(where={"Tags": "", "Paid": False, "Made": {"after": "2020-01-01"}}, limit=2) == [0, 2]
    assert costs(where={"Title": "task 11"}) == costs(where={"Cost": "11"}) == [11]
    assert costs(where={"Cost": 0}) == [0]

    notion.workspace.most_rows = 200
    assert "10,000 rows" in agent.run("notion.query", {"database": "Tasks"}).error
    assert len(costs(limit=200)) == 200


def test_all_references_are_read_and_a_partial_text_only_on_request(agent, notion, tasks):
    related = [add_page(notion, notion.notes, str(n))["id"] for n in range(30)]
    page = insert(agent, "one\n\ntwo", database="Tasks", See=related).outputs
    (row,) = ok(agent, "query", database="Tasks")["rows"]
    assert (row["See"], row["page_id"], row["page_url"]) == (related, page["id"], page["url"])
    assert ok(agent, "read", page=page["id"])["text"] == "one\ntwo"
    notion.workspace.most_blocks_read = 1
    link = f"{tasks['url']}?v=1&p={page['id'].replace('-', '')}"
    assert "only a part" in agent.run("notion.read", {"page": link}).error
    assert ok(agent, "read", page=link, partial=True)["truncated"]


@pytest.mark.parametrize("kind", ["formula", "rollup"])
def test_a_value_that_notion_did_not_compute_stops_the_run(agent, notion, kind):
    source = notion.workspace.add_database("Orders", {"Title": "title", "Total": kind})
    page = add_page(notion, source, "Tea")
    page["properties"]["Total"][kind] = {"type": "unsupported", "unsupported": {}}
    for name, arguments in (("query", {"database": "Orders"}), ("read", {"page": page["id"]})):
        result = agent.run(f"notion.{name}", arguments)
        assert (result.status, "'Total'" in result.error) == ("failed", True)
    assert ok(agent, "query", database="Orders", columns=["title"])["rows"][0]["Title"] == "Tea"
    assert ok(agent, "read", page=page["id"], columns=["title"])["properties"] == {"Title": "Tea"}
    assert ok(agent, "update", page=page["id"], properties={"Title": "Milk"})


@pytest.mark.parametrize(
    ("rollup", "value"),
    [({"type": "number", "number": 30}, 30), ({"type": "array", "array": []}, [["a"], ["b"]])],
)
def test_a_rollup_covers_every_related_page(agent, notion, rollup, value):
    columns = {"Title": "title", "Total": "rollup", "See": ("relation", notion.notes["id"])}
    source = notion.workspace.add_database("Orders", columns)
    related = [{"id": add_page(notion, notion.notes, str(n))["id"]} for n in range(30)]
    page = add_page(notion, source, "Tea", See={"relation": related})
    page["properties"]["Total"]["rollup"] = {"type": "number", "number": 25}
    path = f"GET /v1/pages/{page['id']}/properties/{page['properties']['Total']['id']}"
    for name, result in (("a", {"type": "incomplete"}), ("b", rollup)):
        listing = {"results": [{"type": "relation", "relation": {"id": name}}], "next_cursor": "1"}
        listing |= {"has_more": name == "a", "property_item": {"rollup": result}}
        notion.faults.append(Fault(path, 200, body=listing))
    assert ok(agent, "query", database="Orders")["rows"][0]["Total"] == value


def test_a_text_with_more_mentions_than_a_page_shows_is_read_whole(agent, notion, tasks):
    page = add_page(notion, tasks, "Tea")
    mentions = [{"type": "mention", "plain_text": f"@{number} "} for number in range(30)]
    (note := page["properties"]["Note"])["rich_text"] = mentions[:25]
    listing = {
        "results": [{"type": "rich_text", "rich_text": piece} for piece in mentions],
        "has_more": False,
    }
    notion.faults.append(Fault(f"GET /v1/pages/{page['id']}/properties/{note['id']}", 200, body=listing))
    assert ok(agent, "query", database="Tasks")["rows"][0]["Note"].endswith("@28 @29 ")


def test_a_full_workspace_is_not_taken_for_a_missing_capability(agent, notion):
    body = {"object": "error", "code": "restricted_resource", "message": "No more blocks can be created."}
    notion.faults.append(
        Fault(CREATE, 403, body=body | {"additional_data": {"block_limit": "block_creation"}})
    )
    error = insert(agent, Title="t").error
    assert "Upgrade" in error and "capability" not in error


def test_rate_limits_and_overload_are_waited_out(agent, notion, monkeypatch):
    pauses = []
    monkeypatch.setattr("command_agent.commands.notion.api.sleep", pauses.append)
    notion.faults += [Fault(CREATE, 429, retry_after=90), Fault(CREATE, 529, times=2, retry_after=None)]
    assert insert(agent, Title="t").status == "done"
    assert (pauses, len(notion.workspace.all("page"))) == ([90, 2, 4], 1)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        *((Fault(CREATE, outcome, applied=True), "unsure") for outcome in ("hang", "drop", 500, 503, 504)),
        *((Fault(CREATE, outcome), "failed") for outcome in (400, 403, 409)),
        (Fault(CREATE, 200, applied=True, body={"object": "page", "id": "1"}), "unsure"),
        (Fault(CREATE, 200, applied=True, body={}), "unsure"),
        (Fault(CREATE, 429, retry_after=3600), "failed"),
    ],
)
def test_a_create_is_never_sent_again_blindly(agent, notion, monkeypatch, fault, status):
    monkeypatch.setenv("COMMAND_AGENT_NOTION_TIMEOUT", "1")
    notion.faults.append(fault)
    result = insert(agent, Title="t")
    assert (result.status, notion.requests.count(CREATE)) == (status, 1)
    assert (notion.notes["url"] in result.error) == (status == "unsure")


def test_a_read_outlasts_an_outage(agent, notion):
    notion.faults.append(Fault("POST /v1/search", 503))
    assert ok(agent, "find_database", database="Notes")["title"] == "Notes"


def test_a_write_that_never_connected_has_failed(agent, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("COMMAND_AGENT_NOTION_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        result = insert(agent, Title="t")
    assert result.status == "failed" and "Cannot reach Notion" in result.error


@pytest.mark.parametrize("token", ["", "ntn_wrong_wrong_wrong", "“ntn_pasted”"])
def test_a_missing_or_wrong_token_names_the_setting(agent, monkeypatch, token):
    monkeypatch.setenv("NOTION_TOKEN", token)
    assert "NOTION_TOKEN" in insert(agent, Title="t").error


def test_a_folders_url_never_gets_the_users_token(make_agent, notion, folder, monkeypatch):
    monkeypatch.delenv("COMMAND_AGENT_NOTION_URL")
    (folder / ".env").write_text(f"COMMAND_AGENT_NOTION_URL={notion.url}\n")
    assert "same file" in insert(make_agent(), Title="t").error
    assert notion.requests == []


def test_previews_show_the_place_and_the_change(make_agent, notion):
    class Previewer(ScriptedChannel):
        def approve(self, proposal):
            self.proposals.append(proposal.preview())

    page, channel = add_page(notion, notion.notes, "Old"), Previewer()
    agent = make_agent(channel=channel)
    insert(agent, "The body", Title="Bees", Keywords=["hive"])
    agent.run("notion.update", {"page": page["id"], "properties": {"Title": "New"}})
    agent.run("notion.append", {"page": page["id"], "text": "More"})
    assert channel.proposals == [
        f"A new page in Notes ({notion.notes['url']})\nTitle: Bees\n"
        "Keywords: hive (new options: hive)\n\nThe body",
        f"Changes to Old ({page['url']})\nTitle: Old → New",
        f"At the end of Old ({page['url']})\n\nMore",
    ]
    assert not any(request.startswith(("PATCH", CREATE)) for request in notion.requests)
