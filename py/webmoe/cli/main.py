"""The `webmoe` command. docs/cli.md is its manual."""

import asyncio
import json
import signal
import sys
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from webmoe.cli.ask import ask as run_ask
from webmoe.cli.bench import ENGINES, Benchmark, Measure, Run
from webmoe.cli.browser import find_browser
from webmoe.cli.locations import typed_path
from webmoe.cli.models import DEFAULT_MODEL, find_model, random_model
from webmoe.cli.publish import publish
from webmoe.cli.serve import serve as run_server
from webmoe.cli.site import find_site
from webmoe.cli.terminal import show
from webmoe.errors import WebmoeError

MODEL_HELP = "A .gguf file, a checkpoint folder or a Hub id."
DEFAULT_PORT = 8642  # fixed, because a browser keeps chats and models for each port
MAX_SEED = 2**53  # JavaScript rounds a larger number
DEFAULT_MEASURES = (Measure.DECODE, Measure.PREFILL_512, Measure.START)
SHAPE_HELP = "Random weights in a real model's shape, such as gpt-oss-20b:published."
RUN_HELP = f"{' or '.join(ENGINES)}, with its settings. Default: both."
MEASURE_HELP = f"One of {', '.join(Measure)}. Default: {', '.join(DEFAULT_MEASURES)}."

app = typer.Typer(
    help="Mixture-of-Experts language models in the browser.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _many(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=f"{text} May be repeated.")


@app.command()
def serve(
    model: Annotated[str, Argument(help=MODEL_HELP)] = DEFAULT_MODEL,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    open_browser: Annotated[bool, Option("--open/--no-open", help="Open the page.")] = True,
) -> None:
    """Serve the chat page and a model on this computer."""
    asyncio.run(run_server(find_site(), find_model(model), port, open_browser))


@app.command()
def build(
    folder: Annotated[
        Path, Argument(metavar="DIR", parser=typed_path, help="New, empty, or an earlier build.")
    ],
    model: Annotated[str | None, Option(help=MODEL_HELP)] = None,
) -> None:
    """Write the static site, for any host and any sub-path."""
    publish(find_site(), folder, model)


@app.command()
def convert(
    source: Annotated[str, Argument(help="A checkpoint folder or a Hub id.")],
    out: Annotated[Path, Argument(metavar="OUT.gguf", parser=typed_path)],
    weight_type: Annotated[str, Option("--type", help="f32, f16, q8_0 or q4_0.")] = "q4_0",
) -> None:
    """Make a GGUF file from a Hugging Face checkpoint."""
    from webmoe.cli.convert import convert  # slow to import

    convert(source, out, weight_type)


@app.command()
def ask(
    prompt: Annotated[str, Argument(help="The question; - reads it from standard input.")],
    model: Annotated[str, Option(help=MODEL_HELP)] = DEFAULT_MODEL,
    system: Annotated[str, Option(help="The system prompt; '' for none.")] = "Be helpful.",
    max_tokens: Annotated[int | None, Option(min=1)] = None,
    temperature: Annotated[float, Option(min=0)] = 0,
    seed: Annotated[int | None, Option(min=-MAX_SEED, max=MAX_SEED)] = None,
    context_length: Annotated[int | None, Option(min=1, help="In tokens.")] = None,
    gpu_memory: Annotated[float | None, Option(min=0, help="In bytes, such as 4e9.")] = None,
) -> None:
    """Answer in the terminal, through a headless browser. Needs no display and no GPU."""
    messages = [{"role": "system", "content": system}] if system else []
    messages.append({"role": "user", "content": sys.stdin.read() if prompt == "-" else prompt})
    request = _given(messages=messages, max_tokens=max_tokens, temperature=temperature, seed=seed)
    options = _given(contextLength=context_length, gpuMemory=gpu_memory)
    asyncio.run(run_ask(find_browser(), find_site(), find_model(model), options, request))


@app.command()
def bench(
    model: Annotated[list[str] | None, _many("MODEL", f"{MODEL_HELP} Default: Granite.")] = None,
    shape: Annotated[list[str] | None, _many("SHAPE[:MIX]", SHAPE_HELP)] = None,
    run: Annotated[list[str] | None, _many("ENGINE[:NAME=VALUE,...]", RUN_HELP)] = None,
    measure: Annotated[list[Measure] | None, _many("MEASURE", MEASURE_HELP)] = None,
    repeats: Annotated[int, Option(min=1, help="Runs of each measure, at most.")] = 3,
    limit: Annotated[float, Option(min=1, max=86400, help="Seconds for a load or measure.")] = 300,
    as_json: Annotated[bool, Option("--json", help="Print JSON at the end.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", parser=typed_path, help="JSON of the results so far.")
    ] = None,
) -> None:
    """Measure webmoe beside wllama, on the same files in the same browser."""
    runs = [Run.parse(label) for label in run or ENGINES]
    measures = measure or list(DEFAULT_MEASURES)
    benchmark = Benchmark(find_browser(), find_site(), repeats, limit)
    if not model and not shape and measures != [Measure.BANDWIDTH]:
        model = [DEFAULT_MODEL]
    models = [*map(find_model, model or []), *map(random_model, shape or [])]
    if out:
        out.open("a").close()  # it fails now, and not after the first load

    async def report() -> None:
        async with aclosing(benchmark.measure_all(models, runs, measures)) as texts:
            async for text in texts:
                show(text, file=sys.stderr if as_json else sys.stdout)
                if out:
                    out.write_text(json.dumps(benchmark.results))

    asyncio.run(report())
    if as_json:
        print(json.dumps(benchmark.results, indent=2))
    if any("error" in result for result in benchmark.results):
        raise typer.Exit(1)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def main() -> None:
    # Like Ctrl+C, so that a browser that we started is stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="webmoe")
    except (WebmoeError, OSError) as error:
        show(f"webmoe: {error}", file=sys.stderr)
        sys.exit(1)
