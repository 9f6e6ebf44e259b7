"""Time command-agent beside its peers, in one go, with the journal and the approval policy on.

    python benchmarks/speed.py [--llm PATH] [--tldr FOLDER] [--home FOLDER] [--only WORD]

Ours and the peer's runs alternate after a warm-up, and each figure is a median.
"""

import argparse
import compileall
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import instant_model
import many_commands

import command_agent

PROGRAM = Path(sys.executable).with_name("command-agent")
PEERS = Path(__file__).resolve().with_name("peers")
REQUEST = "read {}, keep the rows where amount is over {}, total amount by category and write it to report.md"

NO_OPS = """
import sys, time
from command_agent import Command, CommandRegistry, PlanningAgent, UnattendedChannel
nothing = Command(name="nothing", effect="read", call=dict)
agent = PlanningAgent(CommandRegistry(commands=[nothing]), UnattendedChannel())
agent.run("nothing").check()
values = [0, *(("{{ step_%d.n }}" % n) if "chained" in sys.argv else n for n in range(999))]
plan = {"steps": [{"id": f"step_{n}", "run": "nothing", "with": {"n": v}} for n, v in enumerate(values)]}
started = time.perf_counter()
agent.do("do nothing", plan=plan, save=False).check()
print(time.perf_counter() - started)
"""

LOOP = """
import os, sys, tempfile, time
from command_agent import CommandRegistry, PlanningAgent, UnattendedChannel
with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
    os.chdir(folder)
    agent = PlanningAgent(CommandRegistry(home), UnattendedChannel(approve=True))
    step = {"id": "each", "for_each": list(range(int(sys.argv[1]))), "run": "%s", "with": %s}
    started = time.perf_counter()
    agent.do("write", plan={"steps": [step]}, save=False).check()
    print(time.perf_counter() - started)
"""
APPENDS = LOOP % ("file.append", {"path": "log.txt", "content": "line {{ item }} " + "of a log " * 10})
WRITES = LOOP % ("file.write", {"path": "out/{{ item }}.txt", "content": "text"})
TABLES = LOOP % ("table.write", {"path": "out/{{ item }}.csv", "rows": [{"number": "{{ item }}"}]})
RUNS = """
import sys
from command_agent import CommandExecutor, UnattendedChannel
executor = CommandExecutor(channel=UnattendedChannel())
for _ in range(int(sys.argv[1])):
    executor.run("table.read", {"path": "small.csv"}).check()
"""


def timed(words, env=None):
    """A whole process's seconds, and its peak memory in MB."""
    started = time.perf_counter()
    child = subprocess.Popen(
        words,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{words} failed:\n{errors.decode()}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def process(*words, env=None):
    return lambda: timed(words, env)[0]


def self_timed(*words):
    return lambda: float(subprocess.run(words, capture_output=True, check=True).stdout)


def compare(work, ours, peer, rounds=9):
    pairs = [(ours(), peer()) for _ in range(rounds + 1)][1:]
    mine, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"| {work} | {mine:.3f} s | {theirs:.3f} s | {mine / theirs:.2f} |", flush=True)


def write_table(name, rows):
    chance = random.Random(rows)
    categories = ["food", "office", "software", "travel"]
    with Path(name).open("w") as file:
        file.write("date,vendor,category,amount\n")
        for n in range(rows):
            category, amount = chance.choice(categories), chance.uniform(1, 500)
            file.write(f"2026-03-{n % 28 + 1:02},vendor {n % 50},{category},{amount:.2f}\n")


def teach(env=None):
    timed(
        [PROGRAM, "do", REQUEST.format("small.csv", 100), "--planner", "builtin", "--save", "chore", "--yes"],
        env,
    )


def run(table, env=None, name="chore"):
    return process(
        PROGRAM, "run", name, f"source={table}", "threshold=200", "target=report.md", "--yes", env=env
    )


def recall(env=None):
    return process(PROGRAM, "do", REQUEST.format("small.csv", 200), "--planner", "none", "--yes", env=env)


def start_up(options):
    graph = process(sys.executable, PEERS / "graph.py", "small.csv")
    compare("`run`, against LangGraph", run("small.csv"), graph, rounds=15)
    compare("`do` with a known wording, against LangGraph", recall(), graph, rounds=15)
    if options.llm:
        compare("`--help`, against `llm --help`", process(PROGRAM, "--help"), process(options.llm, "--help"))


def agents(options):
    model = instant_model.start()
    env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1", "OPENAI_API_KEY": "none"}
    request = REQUEST.format("small.csv", 200)
    peer = process(sys.executable, PEERS / "agent.py", request, env=env)
    env = env | {
        "COMMAND_AGENT_MODEL": "openai:instant",
        "COMMAND_AGENT_HOME": str(Path("../empty").resolve()),
    }
    planned = process(PROGRAM, "do", request, "--yes", "--no-save", env=env)
    compare("`do` with a known wording, against `create_agent`", recall(), peer, rounds=5)
    compare("`do` planned by a model, against `create_agent`", planned, peer, rounds=5)
    for name, program in (("ours", planned), ("the peer", peer)):
        model.calls = 0
        program()
        print(f"Model calls, {name}: {model.calls}", file=sys.stderr)


def steps(options):
    peer = self_timed(sys.executable, PEERS / "graph.py", "--steps", "1000")
    compare("1,000 no-op reads, against LangGraph", self_timed(sys.executable, "-c", NO_OPS), peer, rounds=5)
    chained = self_timed(sys.executable, "-c", NO_OPS, "chained")
    compare("The same, each using the reply before", chained, peer, rounds=5)


def compute(options):
    text = Path(os.environ["COMMAND_AGENT_HOME"], "commands", "chore.yaml").read_text()
    step = "steps:\n  - {id: twice, run: python.compute, with: {code: '21 * 2'}}\n"
    Path(os.environ["COMMAND_AGENT_HOME"], "commands", "more.yaml").write_text(
        text.replace("name: chore", "name: more").replace("steps:\n", step, 1)
    )
    compare(
        "`run` with a `python.compute` step, against none", run("small.csv", name="more"), run("small.csv")
    )


def growth(options):
    for work, code in (("appends", APPENDS), ("writes in a loop", WRITES), ("tables written", TABLES)):
        large, small = (self_timed(sys.executable, "-c", code, count) for count in ("10000", "1000"))
        compare(f"10,000 {work}, against 1,000", large, small, rounds=3)
    homes = [{"COMMAND_AGENT_HOME": str(Path("..", f"runs-{count}").resolve())} for count in (10_000, 1_000)]
    for count, env in zip(("10000", "1000"), homes, strict=True):
        teach(env)
        timed([sys.executable, "-c", RUNS, count], env)
    compare("`run` in a home with 10,000 runs, against 1,000", *(run("small.csv", env) for env in homes))


def rows(options):
    write_table("large.csv", 500_000)
    write_table("tenth.csv", 50_000)
    peer = process(sys.executable, PEERS / "chore.py", "large.csv")
    compare("500,000 rows, against `csv.DictReader`", run("large.csv"), peer, rounds=3)
    compare("500,000 rows, against our 50,000", run("large.csv"), run("tenth.csv"), rounds=3)
    _, megabytes = timed(
        [PROGRAM, "run", "chore", "source=large.csv", "threshold=200", "target=report.md", "--yes"]
    )
    print(f"Peak memory at 500,000 rows: {megabytes:.0f} MB", file=sys.stderr)


def library(options):
    if not options.tldr:
        return
    homes = {count: (options.home or Path("..").resolve()) / f"with-{count}" for count in (10_000, 10)}
    large, small = ({"COMMAND_AGENT_HOME": str(home)} for home in homes.values())
    for count, home in homes.items():
        many_commands.store(options.tldr, home, count)
        teach({"COMMAND_AGENT_HOME": str(home)})
    compare("`run` with 10,000 commands, against 10", run("small.csv", large), run("small.csv", small))
    compare("Known-wording `do` with 10,000, against 10", recall(large), recall(small))
    print(json.dumps(many_commands.warm_figures(options.tldr, homes[10_000])), file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--llm", default=shutil.which("llm"), help="the `llm` program, for the --help row")
    parser.add_argument(
        "--tldr", type=lambda text: Path(text).resolve(), help="tldr examples, for the 10,000 rows"
    )
    parser.add_argument(
        "--home", type=lambda text: Path(text).resolve(), help="keep the large home here for next time"
    )
    parser.add_argument("--only", nargs="+", help="start_up, agents, steps, compute, growth, rows, library")
    options = parser.parse_args()
    # An installed package has its bytecode, as the peers do; a checkout may not.
    compileall.compile_dir(Path(command_agent.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMMAND_AGENT_HOME"] = str(Path(scratch, "home"))
        Path(scratch, "work").mkdir()
        os.chdir(Path(scratch, "work"))
        write_table("small.csv", 50)
        teach()
        print("| Work | Ours | Peer | Ratio |\n|---|---|---|---|")
        for benchmark in (start_up, agents, steps, compute, growth, rows, library):
            if not options.only or benchmark.__name__ in options.only:
                benchmark(options)


if __name__ == "__main__":
    main()
