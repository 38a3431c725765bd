"""A checkpoint's config.json, with errors that name the setting at fault."""

from dataclasses import dataclass
from typing import Any

from webmoe.errors import WebmoeError


@dataclass(frozen=True)
class Config:
    values: dict[str, Any]

    def get(self, key: str, default: Any = None) -> Any:
        value = self.values.get(key)
        return default if value is None else value

    def __getitem__(self, key: str) -> Any:
        if (value := self.get(key)) is None:
            raise WebmoeError("bad-checkpoint", f"config.json does not give {key}.")
        return value

    def require(self, **supported: Any) -> None:
        """Refuses a setting that GGUF cannot record: the file would be another model."""
        for key, value in supported.items():
            if self.get(key, value) != value:
                raise WebmoeError(
                    "unsupported-checkpoint",
                    f"config.json sets {key} to {self[key]!r}. Only {value!r} can be converted.",
                )

    @property
    def layers(self) -> range:
        return range(self["num_hidden_layers"])

    @property
    def head_size(self) -> int:
        return int(self.get("head_dim", self["hidden_size"] // self["num_attention_heads"]))

    @property
    def expert_count(self) -> int:
        return int(self.get("num_experts") or self.get("num_local_experts", 0))

    @property
    def rope(self) -> Config:
        """transformers 5 keeps these together. In version 4 they were spread over the file."""
        given = self.get("rope_parameters") or self.get("rope_scaling", {})
        return Config(self.values | {"rope_type": given.get("type", "default")} | given)
