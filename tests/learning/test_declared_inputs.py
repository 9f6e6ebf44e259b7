"""Learning from a planner that declares its inputs, as the model does."""

from dataclasses import dataclass
from datetime import date, timedelta

import model_server
import pytest
from conftest import ScriptedChannel
from small_plans import echo, echoing, minus, plan, step

from command_agent.core.channel import Approve
from command_agent.core.definition import Definition
from command_agent.core.task import Draft


@dataclass
class Declaring:
    document: dict
    previewed: tuple = ()

    def plan(self, task, registry, context):
        return Draft(Definition.from_dict(self.document), previewed=self.previewed, declared=True)


@pytest.fixture
def teach(make_agent):
    """Gives the stored command, or None, and all that the user was told."""

    def run(request, document, previewed=(), phrasings=(), decisions=(), **inputs):
        entries = {name: v if isinstance(v, dict) else {"value": v} for name, v in inputs.items()}
        planner = Declaring(document | {"inputs": entries, "phrasings": list(phrasings)}, previewed)
        channel = ScriptedChannel(decisions)
        agent = make_agent(echo, minus, channel=channel, planner=planner)
        agent.do(request, save="it").check()
        stored = agent.registry.resolve("it")
        return stored and stored.definition, "\n".join(str(getattr(e, "content", "")) for e in channel.events)

    return run


@pytest.fixture
def later(make_agent):
    return make_agent(echo, minus, planner="none")


def free_inputs(stored):
    return [name for name, entry in stored.inputs.items() if "const" not in entry]


def compute(code, **values):
    return plan(step("work", "python.compute", code=code, values=values), answer="work.result")


def test_the_model_planner_declares_its_inputs(make_agent, monkeypatch):
    say = model_server.step("say", "echo", text="{{ word }}", times=3)
    with model_server.ModelServer() as model:
        model.configure(monkeypatch)
        model.script(model_server.plan(say, inputs={"word": "om"}))
        agent = make_agent(echo, planner="model")
        agent.do("chant om 3 times", save="it").check()
    assert list(agent.registry.require("it").parameters) == ["word"]


def test_no_input_is_invented_and_what_stayed_fixed_is_said(teach, later):
    stored, told = teach("chant om 3 times", echoing("{{ word }}", times=3), word="om")
    assert list(stored.inputs) == ["word"]
    assert 'Inputs: word.\n"3" stays fixed, since the plan has no input for it.' in told
    assert later.do("chant ah 3 times").outputs == {"answer": "ahahah"}
    assert later.recall("chant ah 4 times") is None


def test_columns_and_sheets_are_not_named_as_fixed_values(teach, folder):
    (folder / "dues.csv").write_text("voice,amount\nalto,40\nbass,5\n")
    steps = [
        {"id": "read", "run": "table.read", "with": {"path": "{{ source }}"}},
        {
            "id": "large",
            "run": "table.filter",
            "with": {"rows": "{{ read.rows }}", "column": "amount", "op": ">", "value": 30},
        },
        {
            "id": "save",
            "run": "table.write",
            "with": {"rows": "{{ large.rows }}", "path": "{{ target }}", "sheet": "Owing"},
        },
    ]
    request = "put the rows of dues.csv with amount over 30 in the sheet named Owing of choir.xlsx"
    _, told = teach(request, {"steps": steps}, decisions=[Approve()], source="dues.csv", target="choir.xlsx")
    assert '"30" stays fixed' in told
    assert '"amount" stays' not in told and '"Owing" stays' not in told


def test_an_input_that_a_fixed_part_depends_on_is_no_input(teach, later):
    work = compute("{'invoice_number': text, 'total': 1}", text="{{ fields }} of {{ paper }}")
    request = 'pull the invoice number and total out of "Bill"'
    stored, told = teach(request, work, fields="invoice number and total", paper="Bill")
    assert free_inputs(stored) == ["paper"] and "Inputs: paper." in told
    assert '"invoice number and total" stays fixed, since a fixed part of step work depends on it' in told
    assert later.recall('pull the vendor out of "Bill"') is None
    again = later.do('pull the invoice number and total out of "Memo"').outputs["answer"]
    assert again["invoice_number"] == "invoice number and total of Memo"
    assert later.run("it", {"paper": "Memo", "fields": "vendor"}).status == "invalid"


def test_a_label_that_shares_a_word_with_a_file_does_not_fix_it(teach, later, folder):
    (folder / "bank-2020-04.txt").write_text("April")
    (folder / "bank-2020-05.txt").write_text("May")
    steps = (
        step("load", "file.read", path="{{ source }}"),
        step("say", "echo", text="only in bank: {{ load.text }}"),
    )
    teach("check bank-2020-04.txt", plan(*steps, answer="say.result"), source="bank-2020-04.txt")
    assert later.do("check bank-2020-05.txt").outputs == {"answer": "only in bank: May"}
    assert later.run("it").status != "done"


def test_code_is_kept_as_it_is_and_its_names_fix_nothing(teach, later):
    code = "# Keep the lead\nleads = {'a': {'b': 2}}\nround(days * leads['a']['b'], 2) if status else 0"
    work = compute(code, days="{{ days }}", status="{{ status }}")
    stored, _ = teach("score each Lead of 2 days", work, days=2, status="Lead")
    assert stored.steps[0].arguments["code"] == code and list(stored.inputs) == ["status", "days"]
    assert later.do("score each Won of 5 days").outputs == {"answer": 10}


@pytest.mark.parametrize(
    "code",
    [
        "'Count what is open.'\nlen(state)",
        "if not state:\n    raise ValueError('Nothing is open')\nlen(state)",
        "assert state, 'say open or shut'\nlen(state)",
        "len(state) + (row['open'] == state)",
        "len(open_state)",
    ],
)
def test_a_name_a_key_or_a_message_in_code_fixes_no_input(teach, later, code):
    name = "open_state" if "open_state" in code else "state"
    work = compute(code, row="{{ {state: 0, 'op' ~ 'en': 0} }}", **{name: "{{ state }}"})
    teach("measure the open doors", work, state="open")
    assert later.do("measure the closed doors").outputs == {"answer": 6}


@pytest.mark.parametrize("code", ["state == 'open'", "{'open': 1}['open'] + len(state)", "state\n'open'"])
def test_a_literal_in_code_that_repeats_an_input_fixes_it(teach, later, code):
    stored, _ = teach("measure the open doors", compute(code, state="{{ state }}"), state="open")
    assert not free_inputs(stored) and later.recall("measure the closed doors") is None


def test_words_in_code_do_not_fix_the_files_that_are_named_after_them(teach, later, folder):
    (folder / "parcels.csv").write_text("parcels\n2\n")
    (folder / "boxes.csv").write_text("parcels\n7\n")
    steps = (
        step("load", "table.read", path="{{ source }}"),
        step(
            "work",
            "python.compute",
            code="'postage ' + str(r[0]['parcels'])",
            values={"r": "{{ load.rows }}"},
        ),
        step("save", "file.write", path="{{ target }}", content="{{ work.result }}"),
    )
    files = {"source": "parcels.csv", "target": "postage.txt"}
    teach("price parcels.csv into postage.txt", plan(*steps), decisions=[Approve()], **files)
    later.do("price boxes.csv into cost.txt").check()
    assert (folder / "cost.txt").read_text().strip() == "postage 7"


def test_a_rewording_is_recalled_by_its_steps_despite_choices_and_further_outputs(teach, later, folder):
    (folder / "a.txt").write_text("b\na\n")
    (folder / "c.txt").write_text("x\nz\ny\n")
    steps = (
        step("load", "file.read", path="{{ source }}"),
        step("order", "text.sort", lines="{{ load.lines }}", descending="{{ way == 'down' }}"),
        step("save", "file.write", path="{{ target }}", content="{{ order.lines }}"),
    )
    document = plan(*steps, outputs={"path": "{{ save.path }}", "lines": "{{ order.lines }}"})
    inputs = {"source": "a.txt", "target": "b.txt", "way": {"enum": ["up", "down"], "value": "up"}}
    teach("line a.txt up in b.txt", document, decisions=[Approve()], **inputs)
    for words, lines in (("", "xyz"), (" descending", "zyx")):
        result = later.do(f"read c.txt, sort the lines{words} and save them to {lines}.txt")
        assert result.outputs["lines"] == [*lines]
    assert later.recall("read c.txt, remove duplicate lines and save them to d.txt") is None


def test_code_that_holds_todays_date_is_not_learned(teach):
    stored, told = teach("stamp Ada", compute(f"name + ' {date.today()}'", name="{{ name }}"), name="Ada")
    assert stored is None and "its code holds a value that was worked out from the clock" in told


def test_a_relative_date_is_not_frozen_even_if_it_was_not_declared(teach, later):
    yesterday = date.today() - timedelta(days=1)
    steps = (
        step("day", "date.format", date=str(yesterday)),
        step("say", "echo", text="{{ name }} {{ day.result }}"),
    )
    stored, _ = teach("log Ada for yesterday", plan(*steps, answer="say.result"), name="Ada")
    assert str(yesterday) not in str(stored.to_dict())
    assert later.do("log Bo for 2020-02-03").outputs == {"answer": "Bo 2020-02-03"}


def test_a_choice_keeps_its_words_and_its_branches(teach, later):
    side = {
        "value": "over",
        "enum": ["over", "under"],
        "x-words": {"over": ["north of"], "under": ["south of"]},
    }
    high = step("high", "minus", a="{{ limit }}", b=0) | {"if": "{{ side == 'over' }}"}
    high["expect"] = [{"that": "{{ high.result != 'over' }}", "else": "It is not over 40."}]
    low = step("low", "minus", a=0, b="{{ limit }}") | {"else": "high"}
    document = plan(high, low, answer="(high or low).result")
    stored, told = teach("deals north of 40", document, side=side, limit=40)
    assert stored.to_dict()["steps"] == [high, low]
    assert stored.inputs["side"]["x-words"] == side["x-words"]
    assert "Step low (minus) never ran this time" in told and "Step high" not in told
    assert later.do("deals south of 7").outputs == {"answer": -7}


def test_values_are_marked_in_the_words_of_their_kind(teach, later):
    length = {"value": "1.5 hours", "type": "integer", "format": "duration", "x-as": "minutes"}
    stored, _ = teach(
        "stretch Lena's call by 1.5 hours", echoing("{{ who }} {{ length }}"), who="Lena", length=length
    )
    assert stored.phrasings == ("stretch [Lena](who)'s call by [1.5 hours](length)",)
    assert later.do("stretch Omar's call by 30 minutes").outputs == {"answer": "Omar 30"}


def test_an_input_that_the_request_does_not_say_is_announced(teach):
    stored, told = teach("chant om", echoing("{{ word }}", times="{{ times }}"), word="om", times=3)
    assert stored.inputs["times"]["default"] == 3 and 'times is "3" unless you give another' in told


def test_short_wordings_are_kept_and_unsafe_ones_are_named(teach, later):
    tone = {"value": "loudly", "enum": ["loudly", "softly"]}
    verbs = ["sing", "hum", "intone", "recite", "murmur", "voice", "utter"]
    kept = [f"{verb} [om](word) [softly](tone)" for verb in verbs]
    kept += ["mantra [om](word)", "daily mantra"]
    unsafe = ["breathe [om](word) softly", "drone om", "chant [om](sound)"]
    stored, told = teach(
        "chant om loudly", echoing("{{ word }} {{ tone }}"), (), kept + unsafe, word="om", tone=tone
    )
    assert list(stored.phrasings[1:]) == kept
    assert '"breathe om softly" was left out, since it does not mark its words for tone' in told
    assert told.count("was left out") == 3
    assert later.do("mantra ah").outputs == {"answer": "ah loudly"}


def test_a_wording_must_keep_to_a_fixed_value(teach):
    steps = step("a", "echo", text="{{ who }}"), step("b", "echo", text="dear Mary")
    others = ["salute [Mary Ann](who)", "hail [Bo Peep](who)", "send greetings"]
    stored, _ = teach(
        "greet Mary Ann", plan(*steps, answer="a.result ~ b.result"), (), others, who="Mary Ann"
    )
    assert stored.phrasings == ("greet Mary Ann", "salute Mary Ann") and not free_inputs(stored)


def test_a_key_seen_in_a_preview_is_no_input(teach):
    steps = step("a", "echo", text="{{ who }}"), step("b", "echo", text="email")
    document = plan(*steps, answer="a.result ~ b.result")
    stored, _ = teach("look up Ada", document, ('{"email": "x@example.org"}',), who="Ada")
    assert list(stored.inputs) == ["who"]


def test_an_input_is_named_after_its_kind_when_its_argument_says_nothing(later):
    document = plan(step("say", "echo", text="To ada@example.org"), answer="say.result")
    later.do('mail "ada@example.org"', plan=document, save="it").check()
    assert list(later.registry.require("it").parameters) == ["email"]


def test_a_period_and_a_time_are_marked_without_their_prepositions(teach, later):
    when = {"value": "last week", "type": "object", "format": "period"}
    at = {"value": "15:30", "format": "time", "x-as": "%H:%M"}
    stored, _ = teach("review last week at 3:30 pm", echoing("{{ when.start }} {{ at }}"), when=when, at=at)
    assert stored.phrasings == ("review [last week](when) at [3:30 pm](at)",)
    assert later.do("review May 2024 at 9 am").outputs == {"answer": "2024-05-01 09:00"}


def test_words_said_twice_are_told_apart_by_the_models_marks(teach, later):
    stored, _ = teach(
        "label the box 'red' and the lid 'red'",
        echoing("{{ box }}/{{ lid }}"),
        phrasings=["label the box '[red](box)' and the lid '[red](lid)'"],
        box="red",
        lid="red",
    )
    assert not any("default" in entry for entry in stored.inputs.values())
    assert later.do("label the box 'tan' and the lid 'blue'").outputs == {"answer": "tan/blue"}


def test_the_full_stop_after_a_date_stays_in_the_wording(teach, later):
    day = {"type": "string", "format": "date", "value": "May 4"}
    teach("We open on May 4. Can you announce it?", echoing("{{ day }}"), day=day)
    assert later.do("We open on June 9. Can you announce it?").outputs["answer"].endswith("-06-09")


def test_a_key_or_a_word_of_the_request_is_kept_though_a_preview_showed_it(teach):
    work = compute("{'opening_hours': 1}['opening_hours']")
    work["steps"] += [step("key", "echo", text="opening_hours"), step("label", "echo", text="On Hold")]
    work["steps"] += [step("say", "echo", text="{{ shop }}")]
    work["outputs"] |= {name: f"{{{{ {name} }}}}" for name in ("key", "label", "say")}
    previewed = ("KeyError in line 2: row['opening_hours']", "On Hold")
    stored, _ = teach("put Acme on hold", work, previewed, shop="Acme")
    assert list(stored.inputs) == ["shop"]


@pytest.mark.parametrize("number", [10, 60])
def test_a_cut_or_a_unit_in_code_does_not_fix_an_input(teach, later, number):
    work = compute("len('2020-01-01 12:00'[:10]) * 60 + extra", extra="{{ extra }}")
    teach(f"pad the shift by {number}", work, extra=number)
    assert later.do("pad the shift by 5").outputs == {"answer": 605}


def test_a_description_keeps_the_choices_that_it_names(teach):
    side = {"enum": ["left", "right"], "value": "left"}
    stored, _ = teach("steer left", echoing("{{ side }}") | {"description": "Steer left or right"}, side=side)
    assert stored.description == "Steer left or right"


def test_many_typed_inputs_in_a_row_are_recalled(teach, later):
    colours = {"enum": ["dark red", "pale sky blue"]}
    inputs = {"a": colours | {"value": "dark red"}, "b": colours | {"value": "pale sky blue"}}
    inputs |= {
        name: {"format": "date", "value": f"May {day}"} for name, day in (("c", 4), ("d", 5), ("e", 6))
    }
    say = echoing("{{ a }}|{{ b }}|{{ c[5:] }}|{{ d[5:] }}|{{ e[5:] }}")
    teach("fly dark red and pale sky blue and May 4 and May 5 and May 6", say, **inputs)
    again = later.do("fly pale sky blue and dark red and June 1 and June 2 and June 3")
    assert again.outputs == {"answer": "pale sky blue|dark red|06-01|06-02|06-03"}


def test_a_terse_wording_does_not_cast_doubt_on_the_full_one(teach, later):
    verbs = ["stock", "fill", "load", "pack", "stack", "heap", "cram", "supply"]
    others = [
        "[Ada](who) [archive](shelf) notes",
        *(f"{verb} [archive](shelf) for [Ada](who)" for verb in verbs),
    ]
    teach(
        "file notes by Ada in archive",
        echoing("{{ who }}/{{ shelf }}"),
        (),
        others,
        who="Ada",
        shelf="archive",
    )
    assert later.do("file notes by Grace in attic").outputs == {"answer": "Grace/attic"}


def test_a_fortnight_is_a_duration(teach, later):
    span = {"type": "number", "format": "duration", "x-as": "days", "value": "fortnight"}
    teach("look back over the past fortnight", compute("span", span="{{ span }}"), span=span)
    assert later.do("look back over the past 3 days").outputs == {"answer": 3}


def test_only_the_words_that_the_model_marked_are_the_input(teach, later):
    month = {"type": "object", "format": "period", "value": "last month"}
    marked = ["pack [last month](month)'s photos from [photos](album)"]
    say = echoing("photos-{{ month.start }} of {{ album }}")
    teach("pack last month's photos from photos", say, (), marked, month=month, album="photos")
    assert later.do("pack May 2021's photos from trips").outputs == {"answer": "photos-2021-05-01 of trips"}


@dataclass
class DeclaringInRounds:
    documents: list

    def plan(self, task, registry, context):
        return Draft(Definition.from_dict(self.documents.pop(0)), declared=True)


@pytest.fixture
def repaired(make_agent):
    """A command whose first plan failed, and whose repair has the person's id as a literal."""
    first = plan(step("bad", "minus", a="{{ who }}", b=1), inputs={"who": {"value": "Ada"}})
    about = {"description": "Page a colleague", "phrasings": ["page [Ada](who) at the desk", "ring the desk"]}
    planner = DeclaringInRounds([first | about, echoing("u-1815")])
    agent = make_agent(echo, minus, planner=planner)
    agent.do("page Ada at the desk", save="it").check()


def test_an_input_that_a_repair_left_unread_allows_no_other_value(repaired, later):
    assert later.do("page Ada at the desk").outputs == later.run("it").outputs == {"answer": "u-1815"}
    assert later.run("it", {"who": "Bob"}).status == "invalid"
    for request in ("page Bob at the desk", "it who=Bob", "ring the desk"):
        assert later.do(request).status == "declined"


@pytest.mark.parametrize(
    ("rate", "uses"),
    [("20", step("b", "minus", a="{{ rate }}", b=0.2)), (20, step("b", "echo", text="{{ rate }}"))],
)
def test_a_fixed_input_is_stored_in_its_own_type(teach, later, rate, uses):
    steps = step("a", "minus", a="{{ base }}", b=0.2), uses
    teach("add 20% to 50", plan(*steps, answer="[a.result, b.result]"), rate=rate, base=50)
    assert later.do("add 20% to 60").check().outputs["answer"][0] == 59.8


@pytest.mark.parametrize(
    ("text", "is_learned"), [("shift-417", False), ("the shift after {{ today }}", True)]
)
def test_a_day_from_the_clock_that_no_step_follows_is_not_learned(teach, text, is_learned):
    stored, told = teach(
        "who is on call tomorrow", echoing(text), day={"value": "tomorrow", "format": "date"}
    )
    assert (bool(stored), "Nothing was learned" not in told) == (is_learned, is_learned)


def test_a_command_is_not_offered_for_another_value_of_a_fixed_input(repaired, make_agent):
    channel = ScriptedChannel(answers=["yes"])
    agent = make_agent(echo, minus, planner="none", channel=channel)
    assert agent.do("page Bob at the desk").status == "declined" and not channel.questions
    assert agent.do("page Ada at the front desk").outputs == {"answer": "u-1815"}


@pytest.mark.parametrize("pointed", [[], [{"name": "who", "words": "Bob", "means": None}]])
def test_a_model_cannot_match_another_value_of_a_fixed_input(repaired, make_agent, monkeypatch, pointed):
    with model_server.ModelServer() as model:
        model.configure(monkeypatch)
        match = {"command": "it", "inputs": pointed, "more": None}
        model.script(match, model_server.plan(action="decline", message="No."))
        result = make_agent(echo, minus).do("page Bob at the desk")
    assert (result.status, result.model["calls"]) == ("declined", 2)
    assert all("always Ada" in str(request) for request in model.requests)


@pytest.mark.parametrize("text", ["u-1815", "{{ who }}: ada-notes"])
def test_a_saved_repair_fixes_the_input_that_it_cannot_follow(make_agent, store, later, text):
    steps = [step("bad", "minus", a="{{ who }}", b="{{ count }}")]
    inputs = {"who": {"type": "string"}, "count": {"type": "integer"}}
    store("it", phrasings=["page [Ada](who) [5](count) times"], inputs=inputs, steps=steps)
    channel = ScriptedChannel(answers=["yes", "yes"])
    planner = DeclaringInRounds([echoing(text, times="{{ count }}")])
    make_agent(echo, minus, planner=planner, channel=channel).do("page Ada 5 times").check()
    assert channel.questions[-1].text.endswith("only for this run's who.")
    assert later.do("page Ada 1 times").status == "done"
    assert later.do("page Bob 1 times").status == "declined"
