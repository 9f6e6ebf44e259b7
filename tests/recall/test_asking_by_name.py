"""Asking for a stored command as people do: by name, in short, with inputs left out, or in other words."""

import pytest
from conftest import ScriptedChannel

from command_agent import UnattendedChannel
from command_agent.core.channel import Approve
from command_agent.execution.executor import new_task
from command_agent.recall.recaller import Recaller

ROWS = "vendor,amount\n{0} hotel,300\n{0} lunch,20\n"
TAUGHT = "keep the rows of expenses-april.csv where amount is over 200 and save them to big-april.csv"


def copying(source="bank-2020-04.csv", target="out-04.csv", **more):
    return {
        "description": "Check the bank's statement at the end of a month",
        "phrasings": [f"check [{source}](source) and write [{target}](target)"],
        "inputs": {
            "source": {"type": "string", "format": "path", "x-exists": "file"},
            "target": {"type": "string", "format": "path"},
        },
        "steps": [
            {"id": "read", "run": "table.read", "with": {"path": "{{ source }}"}},
            {"id": "save", "run": "table.write", "with": {"rows": "{{ read.rows }}", "path": "{{ target }}"}},
        ],
    } | more


def sure(agent, request):
    """The sure match, also if an input has yet to be asked for."""
    match = Recaller(agent.registry).recall(new_task(request)).match
    return match if match and match.sure else None


@pytest.fixture(autouse=True)
def files(folder):
    for name in ("april", "may"):
        (folder / f"expenses-{name}.csv").write_text(ROWS.format(name))
    for name in ("may", "bank-2020-04", "bank-2020-05", "bank-2020-12", "bank-2021-01"):
        (folder / f"{name}.csv").write_text(ROWS.format(name))


@pytest.fixture
def taught(agent):
    agent.do(TAUGHT, save="big-spending").check()
    return agent


def person(*answers):
    return ScriptedChannel([Approve()] * 3, answers)


@pytest.mark.parametrize(
    ("request_", "inputs"),
    [
        ("big-spending", {}),
        ("Could you run the big spending job again, please?", {}),
        ("run big-spending on may.csv", {"source": "may.csv"}),
        ("big spending for expenses-may.csv", {"source": "expenses-may.csv"}),
        (
            "big-spending on may.csv over 50 into x.csv",
            {"source": "may.csv", "threshold": 50, "target": "x.csv"},
        ),
        ("big-spending to may.csv", {"target": "may.csv"}),
        ('big spending source=may.csv target="a b.csv"', {"source": "may.csv", "target": "a b.csv"}),
        ("big-spending with threshold 50", {"threshold": 50}),
        ("big spending for May", {"source": "expenses-may.csv", "target": "big-may.csv"}),
    ],
)
def test_a_name_with_values(taught, request_, inputs):
    match = sure(taught, request_)
    assert (match.command, match.inputs) == ("big-spending", inputs)


def test_a_word_that_cannot_be_placed_is_never_sure(taught):
    for request in (
        "big-spending on may.csv under 50",
        "big-spending on may.csv without refunds",
        "big spending quickly",
        "don't run big-spending",
        "forget big-spending",
        "is big-spending there?",
        "big-spending it",
        "big-spending on june.csv",
        "big-spending on may.csv and expenses-may.csv",
        "big-spending for 50",
        "big-spending for June",
        "big-spending on expenses-april.csv for May",
        "big-spending colour=red",
        "big-spending.csv",
        "big-spending-report",
    ):
        assert sure(taught, request) is None, request


def test_the_longest_name_wins_and_articles_may_stand_in_it(agent, store):
    for name in ("prune", "prune-backups"):
        store(name, steps=[{"id": "a", "run": "file.list"}])
    assert agent.do("prune the backups").command == "prune-backups"
    assert agent.do("prune").command == "prune"
    assert agent.registry.require("prune").definition.phrasings == ()


def test_plain_words_that_happen_to_spell_a_name_mean_what_they_say(agent, folder):
    (folder / "a.log").write_text("ERROR x\nfine\n")
    agent.do('count the lines containing "ERROR" in a.log', save="count-lines").check()
    assert sure(agent, "count lines in a.log") is None
    assert sure(agent, "count-lines on a.log").command == "count-lines"


def test_free_text_needs_the_word_that_leads_to_it(agent, store):
    step = {"id": "a", "run": "file.write", "with": {"path": "a.txt", "content": "{{ who }}"}}
    store("greet", phrasings=["say hello to [Ada](who)"], inputs={"who": {"type": "string"}}, steps=[step])
    assert sure(agent, "greet to Grace").inputs == sure(agent, 'greet "Grace"').inputs == {"who": "Grace"}
    assert sure(agent, "greet loudly") is None


@pytest.mark.parametrize(
    ("month", "source", "target"),
    [("May 2020", "bank-2020-05.csv", "out-05.csv"), ("2021-01", "bank-2021-01.csv", "out-01.csv")],
)
def test_files_follow_the_month(agent, store, folder, month, source, target):
    store("month-end", **copying())
    result = agent.do(f"do the month end for {month}").check()
    assert result.inputs == {"source": source, "target": target}
    assert source.removesuffix(".csv") in (folder / target).read_text()


def test_what_may_not_be_a_month_is_not_followed(agent, store, folder):
    (folder / "shop-05.csv").write_text(ROWS)
    fixed = {"id": "note", "run": "file.write", "with": {"path": "april.txt", "content": "x"}}
    store("numbered", **copying("shop-04.csv"))
    store("daily", **copying("bank-2020-04-30.csv", "out-2020-04-30.csv"))
    store("two-months", **copying("expenses-april.csv", "out-march.csv"))
    store("half-fixed", **copying(steps=[*copying()["steps"], fixed]))
    store("yearless", **copying("expenses-april.csv"))
    for name in ("numbered", "daily", "two-months", "half-fixed", "yearless"):
        assert sure(agent, f"{name} for May 2020") is None, name


@pytest.mark.parametrize(
    ("taught_path", "values", "path"),
    [
        ("acme-dues.csv", "customer=Globex", "globex-dues.csv"),
        ("2020/Acme.csv", "customer=Globex year=2021", "2021/Globex.csv"),
        ("dues-week-12.csv", "week=13", "dues-week-13.csv"),
        ("acme-april.csv", "customer=Globex for May", "globex-may.csv"),
        ("acme-april.csv", "for May", None),
        ("acme-april.csv", "customer=Globex", None),
        ("2020/Acme.csv", "customer=Globex", None),
        ("acme-2019.csv", "customer=Globex", None),
        ("acme-dues.csv", "customer=../Globex", None),
        ("out-12.csv", "week=13", None),
        ("dues.csv", "customer=Globex", None),
    ],
)
def test_a_path_follows_the_inputs_that_it_is_named_after(agent, store, taught_path, values, path):
    number, content = {"type": "integer"}, "{{ customer }} {{ year }} {{ week }}"
    store(
        "billing",
        phrasings=[f"bill [Acme](customer) for [2020](year) week [12](week) in [{taught_path}](target)"],
        inputs={"customer": {"type": "string"}, "year": number, "week": number, "target": {"format": "path"}},
        steps=[{"id": "save", "run": "file.write", "with": {"path": "{{ target }}", "content": content}}],
    )
    match = sure(agent, f"run billing {values}")
    assert (match and match.inputs.get("target")) == path


@pytest.mark.parametrize("part", ["column", "sheet"])
def test_a_path_does_not_follow_a_part_of_the_file(agent, store, folder, part):
    for name in ("sales-april", "costs-april", "sales-may", "costs-may"):
        (folder / f"{name}.csv").write_text("sales,costs\n1,2\n")
    document = copying("sales-april.csv", "out-april.csv")
    document["inputs"]["part"] = {"type": "string", "format": part, "default": "sales"}
    store("totals", **document)
    assert sure(agent, "run totals for May").inputs["source"] == "sales-may.csv"
    assert "source" not in sure(agent, "run totals part=costs for May").inputs


def test_a_path_that_is_named_after_a_column_follows_the_month(agent):
    request = "read expenses-april.csv, total amount by vendor and write it to by-vendor-april.md"
    agent.do(request, save="totals").check()
    assert sure(agent, "run totals for May").inputs.get("target") == "by-vendor-may.md"


def test_a_default_path_that_cannot_follow_is_not_used_for_another_month(agent, store, folder):
    (folder / "acme-april.csv").write_text(ROWS)
    document = copying("acme-april.csv", "out-april.csv")
    document["inputs"]["source"]["default"] = "acme-april.csv"
    document["inputs"]["customer"] = {"type": "string", "default": "acme"}
    store("billing", **document)
    assert sure(agent, "run billing customer=b2b for May") is None


def test_a_plain_number_does_not_follow_the_month(agent, store):
    document = copying("bank-2020-12.csv", "out-12.csv")
    document["inputs"]["limit"] = {"type": "integer", "default": 12}
    store("month-end", **document)
    assert sure(agent, "month-end for May 2020").inputs.keys() == {"source", "target"}


def test_a_missing_input_is_never_assumed_unattended(taught, folder):
    result = taught.do("run big-spending on may.csv")
    assert result.status == "invalid"
    assert "threshold (last time 200), target (last time big-april.csv)" in result.error
    assert "april" in (folder / "big-april.csv").read_text()


def test_enter_takes_the_last_value_moved_to_this_month(taught):
    channel = person("", "")
    result = taught.using(channel).do("big spending for expenses-may.csv").check()
    assert [question.text for question in channel.questions] == ["threshold [200]", "target [big-may.csv]"]
    assert result.inputs["target"] == "big-may.csv"
    channel = person("", "50", "")
    taught.using(channel).run("big-spending")
    assert channel.questions[0].text == "source [expenses-may.csv]"


def test_the_offer_crosses_the_year_and_is_left_out_when_the_month_is_unknown(agent, store):
    store("month-end", **copying("bank-2020-12.csv", "out-12.csv"))
    for target, text in (("out-01.csv", "source [bank-2021-01.csv]"), ("other.csv", "source")):
        channel = person()
        agent.using(channel).run("month-end", {"target": target})
        assert [question.text for question in channel.questions] == [text]


def test_a_default_of_another_month_is_asked_for(agent, store, folder):
    document = copying(phrasings=["check the bank and write [out-04.csv](target)"])
    document["inputs"]["source"]["default"] = "bank-2020-04.csv"
    store("chk", **document)
    assert "Missing input: source" in agent.run("chk", {"target": "out-05.csv"}).error
    assert not (folder / "out-05.csv").exists()
    assert agent.run("chk", {"target": "out-04.csv"}).status == "done"
    assert agent.using(person("")).run("chk", {"target": "out-05.csv"}).inputs["source"] == "bank-2020-05.csv"


def test_a_secret_is_never_offered(agent, store):
    step = {"id": "a", "run": "math.calculate", "with": {"expression": "{{ token | length }}"}}
    store("sized", inputs={"token": {"type": "string", "secret": True}}, steps=[step])
    agent.run("sized", {"token": "hunter2hunter2"})
    assert agent.run("sized").error == "Missing input: token. Give token=VALUE."


def test_a_value_that_never_changes_becomes_a_default(agent, store, cli):
    step = {"id": "a", "run": "file.write", "with": {"path": "a.txt", "content": "{{ url }}"}}
    phrasing = "note [https://example.com/t](url)"
    store("new-tickets", phrasings=[phrasing], inputs={"url": {"type": "string"}}, steps=[step])
    channel = person("")
    agent.using(channel).run("new-tickets").check()
    hint = "command-agent edit new-tickets --default url=https://example.com/t"
    assert any(hint in getattr(event, "content", "") for event in channel.events)
    assert cli(*hint.split()[1:]).code == 0
    assert agent.run("new-tickets").inputs == {"url": "https://example.com/t"}
    assert cli("edit", "new-tickets", "--default", "url=https://ann:hunter2hunter2@example.com").code == 2
    assert cli("edit", "new-tickets", "--default", "url=").code == 0
    assert agent.run("new-tickets").status == "invalid"


def test_the_nearest_command_is_offered_and_a_yes_teaches_the_wording(taught):
    channel = person("yes", "", "big.csv")
    result = taught.using(channel).do("show me the large expenses in may.csv").check()
    assert channel.questions[0].text == "Did you mean big-spending with these inputs?"
    assert (result.route, result.inputs["source"], result.inputs["threshold"]) == ("recalled", "may.csv", 200)
    match = sure(taught, "show me the large expenses in expenses-may.csv")
    assert (match.command, match.inputs) == ("big-spending", {"source": "expenses-may.csv"})


def test_a_no_is_kept_and_an_opposite_is_not_offered(taught):
    channel = person("no")
    agent = taught.using(channel)
    for request in ["show me the large expenses in may.csv"] * 2 + [
        "show me the expenses not large in may.csv"
    ]:
        assert agent.do(request).status == "declined"
    assert len(channel.questions) == 1


def test_a_decline_names_what_is_near_and_nothing_else(taught):
    near = taught.using(UnattendedChannel(approve=True)).do("show me the large expenses in may.csv")
    assert near.status == "declined"
    assert "\n  big-spending: " in near.error
    far = taught.do("summarize https://example.com/a").error
    assert "big-spending" not in far
    assert "Wordings that work" not in far


def test_an_unknown_column_lists_the_real_ones(taught):
    assert "may.csv has the columns vendor, amount." in taught.do("sort may.csv by price").error
    assert "(it has vendor, amount)" in taught.do(TAUGHT.replace("amount", "price"), dry_run=True).why


def test_the_same_save_name_offers_a_new_version(taught):
    request = TAUGHT.replace("over", "under").replace("big-april", "small")
    assert "new version" in taught.do(request, save="big-spending").error
    before = taught.registry.require("big-spending").definition
    assert taught.using(person("no", "no")).do(request, save="big-spending").status == "done"
    assert taught.registry.require("big-spending").definition == before
    channel = person("yes")
    assert taught.using(channel).do(request, save="big-spending").command == "big-spending"
    [question] = channel.questions
    assert question.assumed is None
    assert "+      op: <" in question.detail
    assert sure(taught, request).command == "big-spending"
    assert sure(taught, TAUGHT) is None
    taught.registry.rollback("big-spending")
    assert taught.registry.require("big-spending").definition == before
