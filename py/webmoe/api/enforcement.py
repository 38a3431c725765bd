"""The grammar that holds a reply to a request's response_format and tools."""

from webmoe.api.structure import Structure
from webmoe.text.dialects import Harmony, Tagged
from webmoe.text.ebnf import Ebnf, Grammar
from webmoe.text.schema import SchemaRules
from webmoe.text.syntaxes import JSON


def reply_grammar(
    structure: Structure, dialect: Tagged | Harmony, prompt: str, grammar: Grammar
) -> Ebnf:
    answer = calls = None
    if structure.answer_schema is not None:
        answer = SchemaRules(grammar, structure.answer_schema, "response_format").value(JSON)
    if structure.callable and (tool_format := dialect.tool_format):
        call = grammar.choice(
            tool_format.call_rule(tool.name, SchemaRules(grammar, tool.parameters, tool.path))
            for tool in structure.callable
        )
        several = tool_format.between and not structure.one_call
        more = f"({grammar.markup(tool_format.between)} {call})*" if several else ""
        before, after = grammar.markup(tool_format.before), grammar.markup(tool_format.after)
        calls = grammar.rule(f"{before} {call} {more} {after}")
    answer = None if structure.must_call else answer or grammar.free_text
    return grammar.finish(dialect.reply_rule(grammar, prompt, answer, calls))
