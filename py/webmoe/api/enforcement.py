"""The grammar that holds a reply to a request's response_format and tools."""

from webmoe.api.structure import Structure, Tool
from webmoe.errors import WebmoeError
from webmoe.text.dialects import Harmony, Tagged
from webmoe.text.ebnf import Ebnf, Grammar
from webmoe.text.schema import SchemaRules
from webmoe.text.schema_parts import Schema
from webmoe.text.syntaxes import JSON
from webmoe.text.tool_formats import ToolFormat


def reply_grammar(
    structure: Structure, dialect: Tagged | Harmony, prompt: str, grammar: Grammar
) -> Ebnf:
    answer = calls = None
    tool_format = dialect.tool_format
    if structure.callable and tool_format:
        if not structure.must_call and structure.answer_schema is None:
            answer = grammar.free_text([*tool_format.openers, *tool_format.leading_openers])
        calls = _calls_rule(structure, tool_format, grammar, answer)
    if structure.answer_schema is not None and not structure.must_call:
        answer = SchemaRules(grammar, structure.answer_schema, "response_format").value(JSON)
    return grammar.finish(dialect.reply_rule(grammar, prompt, answer, calls))


def _calls_rule(
    structure: Structure, tool_format: ToolFormat, grammar: Grammar, answer: str | None
) -> str:
    call = grammar.choice(
        tool_format.call_rule(tool.name, SchemaRules(grammar, _schema_of(tool), tool.path))
        for tool in structure.callable
    )
    before = _opening_rule(tool_format, grammar, answer)
    several = tool_format.between and not structure.one_call
    more = f"({grammar.markup(tool_format.between)} {call})*" if several else ""
    return grammar.rule(f"{before} {call} {more} {grammar.markup(tool_format.after)}")


def _opening_rule(tool_format: ToolFormat, grammar: Grammar, answer: str | None) -> str:
    """All that comes before the first call. An `answer` may, where an opener can end it."""
    before, openers = tool_format.before, tool_format.openers
    usual = f"{answer} {grammar.markup(before)}" if answer and openers else grammar.markup(before)
    leading = [before.replace(openers[0], opener) for opener in tool_format.leading_openers]
    return grammar.choice([usual, *map(grammar.markup, leading)])


def _schema_of(tool: Tool) -> Schema:
    """Only a strict tool is promised valid arguments, so only its schema can be refused."""
    try:
        SchemaRules(Grammar({}), tool.parameters, tool.path).value(JSON)
    except WebmoeError:
        if not tool.strict:
            return {"type": "object"}
    return tool.parameters
