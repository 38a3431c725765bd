"""What a model writes is drawn well, and can do nothing but be drawn."""

from playwright.sync_api import expect

RICH = r"""
| Name | Size |
|---|--:|
| **a** | 12 |

```python
def f(): return "x"
```

It costs $5 and $10, while $x^2$ and \(y_1\) are maths:

$$\frac{a}{b}$$
"""


def test_draws_tables_code_and_maths(tab):
    tab.script(answer=RICH)
    tab.ask("Show me")
    expect(tab.answers.get_by_role("cell")).to_have_text(["a", "12"])
    expect(tab.answers.locator("pre .hljs-keyword")).to_have_text(["def", "return"])
    expect(tab.answers.locator("math annotation")).to_have_text(["x^2", "y_1", r"\frac{a}{b}"])
    expect(tab.answers).to_contain_text("It costs $5 and $10, while")


def test_html_scripts_and_images_from_a_model_run_nothing_and_request_nothing(open_tab, pages):
    bait = f"{pages.url}bait/x"
    html = f'<img src="{bait}" onerror="ran=1"><script>ran=1</script><iframe src="{bait}"></iframe>'
    answer = (
        f'{html}\n\n<style>@import "{bait}";</style>\n\n'
        f"![picture]({bait}) [click](javascript:ran=1) "
        f"<javascript:ran=1> $\\href{{javascript:ran=1}}{{x}} \\includegraphics{{{bait}}}$\n\n"
        f"```{html}\n{html}\n```"
    )
    cached = [{"id": "1", "name": html, "url": "m", "sizeBytes": 9, "cachedBytes": 9}]
    # Without the page's policy, so that only the page's own care is tested.
    options = {"context": {"bypass_csp": True}, "cached": cached, "info": {"name": html}}
    tab = open_tab(answer=answer, reasoning=answer, **options)
    tab.ask(html)
    tab.button("Reasoning").click()
    expect(tab.answer_text.locator(".katex")).to_be_visible()
    tab.answer_text.get_by_text("click").click()

    for place in (tab.answer_text, tab.questions, tab.panel):
        expect(place).to_contain_text(html)
    links = tab.answers.locator("[href]").evaluate_all("(links) => links.map((a) => a.href)")
    assert all(link.startswith(bait) for link in links)
    expect(tab.answer_text.get_by_role("link", name="picture")).to_have_attribute("href", bait)
    expect(
        tab.page.locator("#app :is(script, iframe, style, img:not([src='icon.svg']))")
    ).to_have_count(0)
    assert tab.page.evaluate("globalThis.ran") is None
    assert [path for path in pages.requests if "bait" in path] == []


def test_blocks_far_longer_than_a_piece_stay_whole(tab):
    numbers = range(1, 601)
    code = "".join(f"def f{n}():\n    return {n}\n" + "\n" * (n % 3) for n in numbers) + "end\n"
    table = "| n | n |\n|---|---|\n" + "".join(f"| {n} | same |\n" for n in numbers)
    items = "".join(f"{n}. item\n     - inner\n" for n in numbers)
    nested = "- Step\n\n  ```\n" + "  same line\n" * 600 + "  ```\n"
    prose = "".join(f"Sentence *{n}* is here. " for n in numbers)
    answer = f"```python\n{code}```\n\n{table}\n{items}\n{nested}\n{prose}\n\nThe end"
    tab.script(answer=answer, tokensPerSecond=20_000)
    tab.ask("Long")
    for _ in ("as it streamed", "as it was saved"):
        expect(tab.answer_text).to_contain_text("The end")
        text = tab.answer_text.locator
        assert text("pre").all_text_contents() == [code, "same line\n" * 600]
        assert text("td:first-child").all_text_contents() == [str(n) for n in numbers]
        assert text("em").all_text_contents() == [str(n) for n in numbers]
        assert [text(css).count() for css in ("table", "th", "ol", "ol > li")] == [1, 2, 1, 600]
        tab.page.reload()


def test_markup_nested_without_end_is_shown_as_text(tab):
    tab.script(answer="> " * 9000 + "deep", tokensPerSecond=100_000)
    tab.ask("Loop")
    expect(tab.answer_text).to_contain_text("> > > deep")
