import pytest

from command_agent import PlanningAgent
from command_agent.channels.unattended import UnattendedChannel
from command_agent.conversation.conversation import LOST, Conversation
from command_agent.core.errors import Invalid


def restarted():
    agent = PlanningAgent(channel=UnattendedChannel(), planner="builtin")
    return agent.using(agent.executor.channel, Conversation(agent.executor.journal, "chat"))


def test_a_job_whose_first_result_was_too_large_to_keep_is_neither_repeated_nor_saved(folder):
    for name in ("big.csv", "other.csv"):
        (folder / name).write_text("name,amount\n" + "a,1\n" * 5_001)
    agent = restarted()
    agent.do("read big.csv", save=False).check()
    agent.do("count the rows", save=False).check()

    agent = restarted()
    assert agent.do("same for other.csv").error == LOST
    with pytest.raises(Invalid, match="too large"):
        agent.conversation.save(agent.registry, agent.executor.channel, "count")
