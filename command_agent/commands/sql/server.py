"""A database server, through SQLAlchemy."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from command_agent.core.errors import Failed, Unavailable, Unsure, missing_extra
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, as_text

try:
    import sqlalchemy
    from sqlalchemy.exc import DBAPIError, SQLAlchemyError
except ImportError:
    raise missing_extra("A database server", "sql") from None

_WITH_READ_ONLY_TRANSACTIONS = ("postgresql", "mysql", "mariadb", "oracle")
_PSYCOPG = ("postgresql", "postgresql+psycopg")
_QUERY = lazy_compile(r"(?:\s|\(|--[^\r\n]*+)*+(select|with|values|table|show)\b", re.IGNORECASE)
# Texts, quoted names and comments, and then a parameter that is cast, as in :day::date.
_QUOTED_OR_CAST = lazy_compile(
    r"""(?<!\w)[Ee]'(?:[^'\\]|\\.|'')*+'|'[^']*+'|"[^"]*+"|`[^`]*+`|(?<!\w)(\$\w*\$).*?(?:\1|\Z)"""
    r"""|--[^\r\n]*|/\*.*?(?:\*/|\Z)|(?P<cast>(?<![:\w]):\w++)(?=::)""",
    re.DOTALL,
)
# Behind a pooler such as PgBouncer, a prepared statement's name would clash with an earlier client's.
_PSYCOPG_OPTIONS = {"connect_timeout": 30, "autocommit": False, "prepare_threshold": None}


class Server:
    def __init__(self, url: str, seconds: int) -> None:
        try:
            self._url = sqlalchemy.make_url(re.sub(r"^postgres://", "postgresql://", url))
        except (SQLAlchemyError, ValueError):
            raise Failed("That is no database URL. One looks like postgresql://USER@HOST/NAME.") from None
        self._seconds, self._kind = seconds, self._url.get_backend_name()
        self.label = f"{self._url.database} at {self._url.host or 'this machine'}"

    @contextmanager
    def query(self, query: str, parameters: Any) -> Iterator[tuple[list[str], Iterable[Sequence[Any]]]]:
        if self._kind not in _WITH_READ_ONLY_TRANSACTIONS:
            raise Failed(f"A query on {self._kind} cannot be kept from changing it, so it is not made.")
        statement = _statement(query, [parameters])
        if not _QUERY.match(query) or re.search(r"(?i)\binto\s+(out|dump)file\b", query):
            raise Failed(
                "A query starts with SELECT or WITH, and writes nothing. Use sql.execute for the rest."
            )
        with self._connected(read_only=True) as connection:
            result = connection.execute(
                statement, _bound(parameters), execution_options={"stream_results": True}
            )
            with result:
                yield list(result.keys()), result

    def execute(self, query: str, parameter_sets: list[Any]) -> int:
        statement = _statement(query, parameter_sets)
        with self._connected(read_only=False) as connection:
            committing = False
            try:
                count = connection.execute(statement, list(map(_bound, parameter_sets))).rowcount
                committing = True
                connection.commit()
            except DBAPIError as error:
                # Only PostgreSQL is sure to take back any statement that was not committed.
                if error.connection_invalidated and (committing or self._kind != "postgresql"):
                    raise Unsure(f"{self._explain(error)} Check whether the change was made.") from None
                raise
        return max(count, 0)

    def tables(self) -> dict[str, list[str]]:
        with self._connected(read_only=self._kind in _WITH_READ_ONLY_TRANSACTIONS) as connection:
            inspector = sqlalchemy.inspect(connection)
            others = inspector.get_schema_names() if self._kind == "postgresql" else []
            schemas = [None, *sorted(set(others) - {"information_schema", inspector.default_schema_name})]
            return {
                ".".join(filter(None, name)): [f"{column['name']} {column['type']}" for column in columns]
                for schema in schemas
                for name, columns in inspector.get_multi_columns(
                    schema, kind=sqlalchemy.engine.ObjectKind.ANY
                ).items()
            }

    @contextmanager
    def _connected(self, read_only: bool) -> Iterator[sqlalchemy.Connection]:
        """A connection in a transaction, which is rolled back unless it is committed."""
        postgres = self._kind == "postgresql"
        options = _PSYCOPG_OPTIONS if self._url.drivername in _PSYCOPG else {}
        try:
            engine = sqlalchemy.create_engine(self._url, poolclass=sqlalchemy.NullPool, connect_args=options)
            connection = engine.connect()
        except ImportError as error:
            raise Failed(f"{self.label} needs a driver. Install it: pip install {error.name}") from None
        except SQLAlchemyError as error:
            raise Unavailable(f"{self._explain(error)} Check its URL and password.") from None
        try:
            with connection:
                if read_only:
                    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                if postgres:
                    connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{self._seconds}s'")
                yield connection
        except SQLAlchemyError as error:
            raise Failed(self._explain(error)) from None

    def _explain(self, error: SQLAlchemyError) -> str:
        reason = (
            str(getattr(error, "orig", None) or error).strip().partition("\n")[0].partition(" (Background")[0]
        )
        hidden = reason.replace(self._url.password, "***") if self._url.password else reason
        return f"{self.label}: {hidden.rstrip('.')}."


def _statement(query: str, parameter_sets: list[Any]) -> sqlalchemy.TextClause:
    """The one statement. Several are refused, since a second one could end the transaction."""
    if ";" in (single := query.strip().rstrip(";")):
        raise Failed("Give one statement, with no ; inside it. Pass a text that holds one as a parameter.")
    if not all(isinstance(parameters, dict) for parameters in parameter_sets):
        raise Failed("A server takes parameters by name: :name in the statement, and an object of values.")
    # SQLAlchemy takes a :word for a parameter even inside quotes, but not before ::.
    return sqlalchemy.text(
        _QUOTED_OR_CAST.sub(
            lambda part: f"{part[0]} " if part["cast"] else part[0].replace(":", r"\:"), single
        )
    )


def _bound(parameters: Json) -> Json:
    """The parameters to bind. No driver takes an object, so that becomes JSON text."""
    return {name: as_text(value) if isinstance(value, dict) else value for name, value in parameters.items()}
