import random
import re

from command_agent.core.definition import Definition
from command_agent.plans.dataflow import as_mermaid, as_tree, flow_of

NESTED = {
    "inputs": {"folder": {}, "word": {}},
    "steps": [
        {"id": "found", "run": "file.list", "with": {"path": "{{ folder }}"}},
        {
            "id": "each",
            "for_each": "{{ found.paths }}",
            "as": "path",
            "parallel": 2,
            "steps": [
                {"id": "found", "run": "file.read", "with": {"path": "{{ path }}"}},
                {
                    "id": "end",
                    "run": "shout",
                    "if": "{{ word in found.text }}",
                    "fill": {"text": {"from": ["found"]}},
                },
            ],
        },
    ],
    "outputs": {"all": "{{ each }} on {{ today }}"},
}


def test_each_name_leads_to_the_step_that_is_in_scope():
    flow = flow_of(Definition.from_dict(NESTED))
    assert {(edge.source, edge.target) for edge in flow.edges} == {
        ("input:folder", "step:found"),
        ("step:found", "step:each"),
        ("step:each", "step:each/found"),
        ("step:each/found", "step:each/end"),
        ("input:word", "step:each/end"),
        ("step:each", "output:all"),
    }


def test_the_tree_nests_groups_and_names_each_source():
    assert as_tree(flow_of(Definition.from_dict(NESTED))).splitlines() == [
        "inputs: folder, word",
        "├─ found: file.list",
        "│  └─ path ← folder",
        "├─ each: group, for each path, 2 at once",
        "│  ├─ for_each ← found.paths",
        "│  ├─ found: file.read",
        "│  │  └─ path ← path",
        "│  └─ end: shout",
        "│     ├─ if ← found",
        "│     ├─ if ← word",
        "│     └─ text (filled by a model) ← found",
        "└─ output all ← each",
    ]


def test_no_text_can_leave_its_mermaid_label():
    chance = random.Random(6)
    pieces = ['"', "]", "|", "\n", "-->", "<script>", "%%{init}%%", "`", "#", ";", "fa:fa-x", "é", " ", "end"]
    label = r'"(?:[\w .,:-]|#\d+;)+"'
    line = rf"flowchart TD|  n\d(\(\[{label}\]\)|\[{label}\]|\[/{label}/\]| -->(\|{label}\|)? n\d)"
    for _ in range(200):
        text = "".join(chance.choices(pieces, k=5))
        steps = [{"id": "end", "run": text, "with": {text: "{{ a }}"}}]
        definition = Definition.from_dict(
            {"inputs": {"a": {}}, "steps": steps, "outputs": {"b": "{{ end }}"}}
        )
        lines = as_mermaid(flow_of(definition)).splitlines()
        assert len(lines) == 6
        assert all(re.fullmatch(line, each) for each in lines), lines


def test_show_draws_only_when_asked_or_at_a_terminal(cli, store, terminal):
    path = store("nested", **NESTED)
    assert cli("show", "nested").out.strip() == path.read_text()
    assert cli("show", "nested", "--flow").out.startswith("inputs: folder, word\n├─ found")
    assert 'subgraph n3 ["each: group' in cli("show", "nested", "--mermaid").out
    assert cli("show", "file.read", "--flow").code == 2
    child = terminal("show", "nested")
    child.expect_exact('"format": 1')
    child.expect_exact("└─ output all ← each")
