"""OpenAI's messages, checked and put in the form that chat templates are written for."""

from webmoe.api.fields import Fields, is_list
from webmoe.errors import ParameterError
from webmoe.text.dialects import Message

MAX_MESSAGES = 10_000
_ROLES = ("system", "developer", "user", "assistant", "tool")


def read_messages(request: Fields) -> list[Message]:
    messages = request.children("messages")
    if not 0 < len(messages) <= MAX_MESSAGES:
        raise request.wrong("messages", f"a list of 1 to {MAX_MESSAGES:,} messages")
    return list(map(_read_message, messages))


def _read_message(fields: Fields) -> Message:
    role = fields.choice("role", _ROLES)
    message = {"role": "system" if role == "developer" else role}
    message["content"] = _read_content(fields, optional=role == "assistant")
    if "name" in fields:
        message["name"] = fields.string("name")
    if role == "tool" and "tool_call_id" in fields:
        message["tool_call_id"] = fields.string("tool_call_id")
    if role == "assistant":
        message["content"] += fields.string("refusal", "")
        if reasoning := fields.string("reasoning_content", fields.string("reasoning", "")):
            message["reasoning_content"] = message["thinking"] = reasoning  # templates differ
        if calls := fields.children("tool_calls"):
            message["tool_calls"] = list(map(_read_call, calls))
        fields.get("parsed")  # the openai client adds these two to a message that it hands back
        fields.get("annotations")
    fields.finish()
    return message


def _read_content(fields: Fields, *, optional: bool) -> str:
    if not is_list(fields.get("content")):
        return fields.string("content", "" if optional else None)
    texts = []
    for part in fields.children("content"):
        if (kind := part.string("type")) != "text":
            raise ParameterError(part.name("type"), f"is {kind!r:.60}, but webmoe reads only text")
        texts.append(part.string("text"))
        part.finish()
    return "\n".join(texts)


def _read_call(fields: Fields) -> Message:
    function = fields.child("function")
    arguments = function.json_object("arguments") if function.get("arguments") != "" else {}
    call = {
        "type": fields.choice("type", ["function"], "function"),
        "function": {"name": function.string("name"), "arguments": arguments},
    }
    if "id" in fields:
        call["id"] = fields.string("id")
    fields.get("index")  # left over from joining a stream's deltas
    function.get("parsed_arguments")  # the openai client's
    function.finish()
    fields.finish()
    return call
