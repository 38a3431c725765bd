"""Chat templates in the browser, against transformers."""

import base64
import json

import pytest
from transformers import AutoTokenizer
from transformers.utils.chat_template_utils import render_jinja_template

from text_models import fields_of, gguf_of, tool

QUESTION = [{"role": "user", "content": " Weather in Tromsø?  🌧\n"}]
CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    *QUESTION,
    {"role": "assistant", "content": "Rain: 12 mm."},
    {"role": "user", "content": "And <b>tomorrow</b>?"},
]
PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": []}
TOOLS = [tool("weather", PARAMETERS, description='Says "é" & <more>')]


@pytest.mark.parametrize(
    ("repository", "kind", "more"),
    [
        ("ibm-granite/granite-3.1-1b-a400m-instruct", "gpt-2", {"tools": TOOLS}),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm", {}),
    ],
)
def test_real_prompts_equal_those_of_transformers(pyodide, repository, kind, more):
    reference = AutoTokenizer.from_pretrained(repository)
    content = gguf_of(fields_of(reference.backend_tokenizer, kind), reference.chat_template)
    requests = [{"messages": QUESTION}, {"messages": CONVERSATION}, {"messages": QUESTION, **more}]
    expected = [
        reference.apply_chat_template(
            request["messages"], request.get("tools"), add_generation_prompt=True
        )["input_ids"]
        for request in requests
    ]
    encoded = base64.b64encode(content).decode()
    assert pyodide.call("checks.text_checks:prompts", encoded, requests) == expected


@pytest.mark.parametrize(
    "source",
    [
        "{{ tools | tojson }} {{ tools | tojson(indent=2) }}",
        "{{ messages | tojson(ensure_ascii=true) }}",
        "{{ strftime_now('%a %A %d %b %B %Y, day %j') }}",
        "{{ value | string }} {{ true | string }} {{ none | string }} {{ 1.5 | string }}",
        "{{ ['number', 'null'] | upper }}{{ nothing | upper }}{{ nothing | trim }}",
        "{{ value }} {{ value[0] }} {{ value[1] }} {{ nothing }}|{{ 1 == 1 }}",
        "{% for i in range(3, 0, -1) %}\n  {% if i == 1 %}{% break %}{% endif %}\n"
        "{{ i }}\n{% endfor %}\n",
        "{% for m in messages[::-1] %}"
        "{% generation %}{{ m.content | trim }}{% endgeneration %}{% endfor %}",
        "{{ messages.__class__ }}{{ messages[0].constructor }}{{ ''.__proto__ }}{{ globalThis }}",
    ],
)  # fmt: skip
def test_the_text_equals_that_of_transformers(pyodide, source):
    value = [True, None, "it's", 'a "b"\n', {"k": [1]}]
    [expected], _ = render_jinja_template([CONVERSATION], TOOLS, chat_template=source, value=value)
    variables = {"messages": CONVERSATION, "tools": TOOLS, "value": value}
    assert pyodide.call("checks.text_checks:render", source, variables) == expected


def test_raise_exception_gives_the_templates_own_words(pyodide):
    refusal = pyodide.call("checks.text_checks:render", "{{ raise_exception('No thanks') }}", {})
    assert refusal["code"] == "messages-rejected"
    assert refusal["message"].endswith("No thanks")


def doubling(start):
    loop = "{% for i in range(99) %}{% set ns.value = ns.value + ns.value %}{% endfor %}"
    return f"{{% set ns = namespace(value={json.dumps(start)}) %}}{loop}"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ ''.__class__.__base__.__subclasses__() }}", "not a function"),
        ("{{ strftime_now.__globals__.get('sys') }}", "not a function"),
        ("{{ range.constructor('return 1')() }}", "not a function"),
        ("{{ range(10 ** 9) }}", "range is too long"),
        (doubling("ab"), "too much text"),
        (doubling([1]), "too much text"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "call stack"),
        (
            "{% for a in range(9999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "too long",
        ),
        ("{% if %}", "cannot be rendered"),
    ],
)
def test_a_template_is_sandboxed_and_bounded(pyodide, source, cause):
    refusal = pyodide.call("checks.text_checks:render", source, {})
    assert refusal["code"] == "bad-template"
    assert cause in refusal["message"]
