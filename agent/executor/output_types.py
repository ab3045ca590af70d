"""A Python type as what a model is asked for."""

import json
import logging
from typing import Any, Generic, TypeVar

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agent.engine.output_schemas import check_schema
from agent.errors import InputError, JourneymanError

T = TypeVar("T")

log = logging.getLogger(__name__)


class OutputType(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        try:
            self._adapter = TypeAdapter(kind)
            self.schema = self._adapter.json_schema()
            check_schema(self.schema)
        except (PydanticUserError, InputError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"output_type takes a type that pydantic can read from JSON: {cause}") from error

    def mistake_in(self, data: Any) -> str | None:
        """The type's own validators may refuse what its schema allows."""
        try:
            self._adapter.validate_json(json.dumps(data))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, item['loc'])) or 'value'}: {item['msg']}" for item in error.errors())
            return f"The value is not valid. {'; '.join(problems)}"
        return None

    def read(self, data: Any, doubt: str | None) -> T:
        """A value has no place for a doubt, so that goes to the log."""
        if mistake := self.mistake_in(data):
            raise JourneymanError(mistake)
        if doubt:
            log.warning("Do not rely on the model's value: %s", doubt)
        return self._adapter.validate_json(json.dumps(data))
