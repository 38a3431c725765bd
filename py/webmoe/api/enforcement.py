"""The grammar that holds a reply to a request's response_format and tools."""

from webmoe.api.structure import Schema, Structure, Tool
from webmoe.errors import WebmoeError
from webmoe.text.dialects import Harmony, Tagged
from webmoe.text.ebnf import Ebnf, Grammar
from webmoe.text.schema import SchemaRules
from webmoe.text.syntaxes import JSON
from webmoe.text.tool_formats import ToolFormat


def reply_grammar(
    structure: Structure, dialect: Tagged | Harmony, prompt: str, grammar: Grammar
) -> Ebnf:
    answer = calls = None
    tool_format = dialect.tool_format
    if structure.callable and tool_format:
        calls = _calls_rule(structure, tool_format, grammar)
        if not structure.must_call and structure.answer_schema is None:
            answer = grammar.free_text(tool_format.openers)
            if tool_format.openers:
                calls = f"{answer} {calls}"
    if structure.answer_schema is not None and not structure.must_call:
        answer = SchemaRules(grammar, structure.answer_schema, "response_format").value(JSON)
    return grammar.finish(dialect.reply_rule(grammar, prompt, answer, calls))


def _calls_rule(structure: Structure, tool_format: ToolFormat, grammar: Grammar) -> str:
    call = grammar.choice(
        tool_format.call_rule(tool.name, SchemaRules(grammar, _schema_of(tool), tool.path))
        for tool in structure.callable
    )
    before = grammar.choice(map(grammar.markup, tool_format.beginnings))
    several = tool_format.between and not structure.one_call
    more = f"({grammar.markup(tool_format.between)} {call})*" if several else ""
    return grammar.rule(f"{before} {call} {more} {grammar.markup(tool_format.after)}")


def _schema_of(tool: Tool) -> Schema:
    """Only a strict tool is promised valid arguments, so only its schema can be refused."""
    try:
        SchemaRules(Grammar({}), tool.parameters, tool.path).value(JSON)
    except WebmoeError:
        if not tool.strict:
            return {"type": "object"}
    return tool.parameters
