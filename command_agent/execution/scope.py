"""The variables that a step can see, and where each came from."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from command_agent.core.channel import Origin
from command_agent.core.definition import Definition, Step
from command_agent.core.expressions import expressions_in, render, variables_in
from command_agent.core.frozen import frozen
from command_agent.core.schemas import conform
from command_agent.core.secrets import SECRET_PREFIX
from command_agent.core.values import Json, is_bulky
from command_agent.execution.run import Run
from command_agent.registry.registry import CommandRegistry


@frozen
class Loop:
    """A `for_each` step that is under way. `item_address` is that of the item which a scope belongs to."""

    step: Step
    address: str
    size: int
    scope_of: Callable[[int], "Scope"]
    item_address: str


@frozen
class Scope:
    """Attributes:
    prefix: The address of the loop, group or stored command around these steps.
    origins: For the inputs. Any other variable came from an earlier step.
    author: Who wrote the steps' constants.
    confirm: A step around these has `confirm`, so each call asks.
    loop: The innermost loop around these steps.
    owner: The stored command that they belong to, if another step called it.
    """

    run: Run
    variables: ChainMap[str, Any]
    origins: dict[str, Origin]
    author: Origin
    prefix: str = ""
    confirm: bool = False
    loop: Loop | None = None
    owner: str | None = None

    @classmethod
    def of(cls, run: Run, inputs: Json, origins: dict[str, Origin], author: Origin) -> "Scope":
        names = [name for name in run.settings.names() if name.startswith(SECRET_PREFIX)]
        built_in: Json = {
            "now": run.now.isoformat(timespec="seconds"),
            "today": run.now.date().isoformat(),
            "last_run": None,
            "secrets": {
                spelling(name.removeprefix(SECRET_PREFIX)): run.settings.get(name)
                for name in names
                for spelling in (str.upper, str.lower)
            },
        }
        known = dict.fromkeys([*built_in, *inputs], author) | origins
        return cls(run, ChainMap({}, inputs, built_in), known, author)

    def with_last_run(self, last_run: Json | None) -> "Scope":
        self.variables.maps[-1]["last_run"] = last_run
        return self

    def inner(self, variables: Json, **changes: Any) -> "Scope":
        origins = {name: origin for name, origin in self.origins.items() if name not in variables}
        changes.setdefault("origins", origins)
        return replace(self, variables=self.variables.new_child(variables), **changes)

    def render(self, template: Any) -> Any:
        self._mask_derived_secrets(template)
        return render(template, self.variables)

    def origin(self, template: Any) -> Origin:
        """The least trusted of the places that a value draws on."""
        found = {
            "an earlier step" if name in self.variables.maps[0] else self.origins.get(name, "an earlier step")
            for name in variables_in(template)
        }
        ranked: tuple[Origin, ...] = ("a model", "an earlier step", "you")
        return next((origin for origin in ranked if origin in found), self.author)

    def _mask_derived_secrets(self, template: Any) -> None:
        """`secrets.X | upper` is as secret as X, and masking X alone would miss it."""
        secrets = self.run.secrets
        for expression in expressions_in(template) if secrets.values else ():
            if expression.path:
                continue
            used = [self.variables.get(name) for name in expression.variables() if name in self.origins]
            if secrets.found_in([value for value in used if not is_bulky(value)]):
                value = expression.evaluate(self.variables)
                if isinstance(value, str | list) and not secrets.found_in(value):
                    secrets.add("derived", value)


def complete_inputs(definition: Definition, values: Json, now: datetime, registry: CommandRegistry) -> Json:
    """Every input's value, converted and checked. An optional one with no default is null."""
    defaults = {name: entry["default"] for name, entry in definition.inputs.items() if "default" in entry}
    present = {name: value for name, value in values.items() if value is not None or name not in defaults}
    return dict.fromkeys(definition.inputs) | conform(
        defaults | present, definition.input_schema, now.date(), other=registry.convert
    )
