"""How much input is read before it is refused."""

from typing import Annotated

from msgspec import Meta, Struct


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Inputs past these limits are refused."""

    json_mib: Annotated[float, Meta(gt=0, description="The largest JSON, XML or text input, in MiB.")] = 512
    yaml_mib: Annotated[float, Meta(gt=0, description="The largest YAML input, in MiB.")] = 64
    depth: Annotated[int, Meta(gt=0, le=500, description="The deepest nesting.")] = 200
    alias_nodes: Annotated[int, Meta(ge=0, description="How many nodes YAML aliases may add.")] = 100_000
