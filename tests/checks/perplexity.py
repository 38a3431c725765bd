"""A model's perplexity, on the positions that llama-perplexity scores."""

from checks.engines import complete, loaded
from webmoe.bridge import import_numpy


async def perplexity(url, chunks, kernel_path="tiled"):
    """Each chunk starts afresh. The tokens after its middle one are scored."""
    numpy = await import_numpy()
    losses = []
    async with loaded(url, context_length=len(chunks[0])) as engine:
        for chunk in chunks:
            middle = len(chunk) // 2
            request = {"return_logits": True, "plan": {"kernel_path": kernel_path}}
            logits = (await complete(engine, chunk[:-1], 1, **request))["logits"]
            for row, token in zip(logits[middle:], chunk[middle + 1 :], strict=True):
                losses.append(numpy.logaddexp.reduce(row.astype("float64")) - row[token])
            print(f"after {len(losses)} tokens: {numpy.exp(numpy.mean(losses)):.4f}")
    return float(numpy.exp(numpy.mean(losses)))
