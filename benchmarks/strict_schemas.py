"""How many tools' input schemas can be asked for in OpenAI's strict mode.

    python benchmarks/strict_schemas.py TOOLS.jsonl

Each line of the file is an object with an `input_schema`.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from command_agent.models.strict import to_strict


def verdict(schema):
    if (strict := to_strict(schema)) is None:
        return "in the prompt alone"
    return "a part in a string" if "JSON, written inside a string" in str(strict.schema) else "whole"


if __name__ == "__main__":
    lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    print(json.dumps(Counter(verdict(json.loads(line)["input_schema"]) for line in lines)))
