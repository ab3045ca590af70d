"""Rules for schemas that more than one service has."""

from tests.support.providers.wire import subschemas


def names_type(node, kind):
    """Whether `kind` is the node's type, or in its list of types."""
    named = node.get("type")
    return kind in named if isinstance(named, list) else named == kind


def lacks_items(schema):
    """Whether any array in the schema has no `items`."""
    return any(names_type(node, "array") and "items" not in node for node in subschemas(schema))
