"""The variables that a request sets in the chat template; chiefly, how much the model reasons."""

from typing import Any

from webmoe.api.fields import Fields
from webmoe.errors import ParameterError
from webmoe.text.load import EFFORTS
from webmoe.text.template import ChatTemplate

_OURS = ("messages", "tools", "add_generation_prompt", "bos_token", "eos_token")


def read_template_variables(request: Fields, template: ChatTemplate) -> dict[str, Any]:
    variables = request.json_object("chat_template_kwargs")
    for name in variables:
        if name in _OURS or not template.reads(name):
            cause = "is not a variable that can be set in this model's chat template"
            raise ParameterError(f"chat_template_kwargs.{name:.60}", cause)

    extra = request.child("extra_body")  # WebLLM's
    asked = [(fields, "enable_thinking") for fields in (request, extra)]
    for fields, key in [*asked, (request, "reasoning_effort")]:
        if fields.get(key) is not None:
            for name, value in _translate(fields, key, template).items():
                if variables.setdefault(name, value) != value:
                    raise ParameterError(
                        fields.name(key), "contradicts another setting of this request"
                    )
    extra.choice("enable_latency_breakdown", [False], False)
    extra.finish()
    return variables


def _translate(fields: Fields, key: str, template: ChatTemplate) -> dict[str, Any]:
    """Each way to ask, in the terms of each kind of template."""
    has_switch, has_efforts = template.reads("enable_thinking"), template.reads("reasoning_effort")
    variables: dict[str, Any] = {}
    if key == "enable_thinking":
        wanted = fields.flag(key)
    else:
        offered = EFFORTS if has_efforts and not has_switch else ("none", *EFFORTS)
        effort = fields.choice(key, offered)
        wanted = effort != "none"
        if has_efforts and wanted:
            variables[key] = effort
    if has_switch:
        variables["enable_thinking"] = wanted
    elif wanted != (has_efforts or template.reads("think")):
        state = "cannot be made to reason" if wanted else "cannot be kept from reasoning"
        raise ParameterError(fields.name(key), f"cannot be met: this model {state}")
    elif wanted and key == "reasoning_effort" and not has_efforts:
        raise ParameterError(key, "cannot be met: this model's chat template has no such setting")
    return variables
