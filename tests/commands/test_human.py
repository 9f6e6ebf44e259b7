from conftest import ScriptedChannel


def test_the_answer_is_the_result_and_needs_no_approval(make_agent):
    channel = ScriptedChannel(answers=["tea"])
    result = make_agent(channel=channel).run("human.ask", {"question": "Which?", "choices": ["tea", "milk"]})
    assert result.outputs == {"result": "tea"}
    assert [(asked.text, asked.choices) for asked in channel.questions] == [("Which?", ("tea", "milk"))]
    assert channel.proposals == []


def test_yes_does_not_answer_for_the_person(agent):
    result = agent.run("human.ask", {"question": "Go on?", "choices": ["yes", "no"]})
    assert result.status == "waiting" and "Go on?" in result.error
