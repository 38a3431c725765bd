"""The sampler against the exact rules, on made-up logits and through the engine."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from checks.engines import complete, oracle, shared, tokens_of
from checks.rig import Rig
from webmoe.decode.job import Job, Sampling
from webmoe.decode.plan import Plan
from webmoe.decode.rules import Rules
from webmoe.gpu.kernels.sampling import RECORDS, Sampler

MOST_DRAWS = 6400  # on a real GPU
LEADERS = 12


@asynccontextmanager
async def _sampler(tuning, vocabulary):
    """Gives logits with a few leaders and a long tail, and a function that draws from them."""
    async with Rig(tuning) as rig:
        import numpy as np

        logits = rig.normal(vocabulary) - np.log(vocabulary)
        leaders = [0, vocabulary - 1, *rig.random.choice(vocabulary, LEADERS - 2, replace=False)]
        logits[rig.random.permutation(leaders)] = np.linspace(0.4, -1, LEADERS)
        logits = logits.astype("float32")
        sampler = Sampler(vocabulary, MOST_DRAWS + 1, 0, 0)
        _, tape = rig.tapes(1)
        sampler(tensor := tape.tensor(vocabulary))
        [player] = await rig.bind(tape)
        rig.write(tensor, logits)
        program = SimpleNamespace(sampler=sampler, vocabulary=vocabulary)
        machine = SimpleNamespace(device=rig.device, program=program)

        async def draw(sampling, count, prompt=(), mask=None):
            rules, tokens = Rules(machine, Job(prompt, count, sampling=sampling), Plan()), []
            rules.install(prompt, [])
            rules.restrict(mask)
            rig.place_cursor(0, 1)
            for start in range(0, count, RECORDS):
                passes, size = min(RECORDS, count - start), sampler.record_bytes
                for _ in range(passes):
                    player.play(rules.extent(0))
                records = memoryview(await rig.device.read(sampler.records(start, passes)))
                tokens += [rules.token(records[at * size :]) for at in range(passes)]
            return tokens

        yield logits, draw, rig.device.adapter.software


async def frequencies(tuning, vocabulary, software_draws, settings):
    """Pearson's test, over each likely token and four stretches of the rest."""
    async with _sampler(tuning, vocabulary) as (logits, draw, software):
        import numpy as np

        from checks import references

        count = software_draws if software else MOST_DRAWS
        for seed, setting in enumerate(settings):
            sampling = Sampling(**setting, seed=seed)
            exact = references.distribution(logits.astype("float64"), sampling)
            drawn = np.array([token.id for token in await draw(sampling, count)])
            assert exact[drawn].all(), f"{setting} drew a token that it excludes"
            likely = exact * count >= 5
            assert set(np.flatnonzero(exact * count >= 10)) <= set(drawn), f"{setting} cuts early"
            bins = np.where(likely, 4 + np.cumsum(likely), np.arange(vocabulary) * 4 // vocabulary)
            expected = np.bincount(bins, exact) * count
            found = np.bincount(bins[drawn], minlength=len(expected))
            pearson = ((found - expected) ** 2 / np.maximum(expected, 1)).sum()
            freedom = max((expected > 0).sum() - 1, 1)
            assert pearson < freedom + 5 * (2 * freedom) ** 0.5, (setting, found, expected)


async def greedy_rules(tuning, vocabulary):
    """Penalties, bias, mask and log-probabilities, where the outcome is certain."""
    async with _sampler(tuning, vocabulary) as (logits, draw, _):
        import numpy as np

        from checks import references

        ranked = np.argsort(-logits).tolist()
        sampling = Sampling(
            temperature=0,
            repetition_penalty=1.3,
            presence_penalty=0.21,
            frequency_penalty=0.37,
            logit_bias={ranked[0]: -0.83, ranked[50]: -float(logits[ranked[50]]) + 0.11},
            top_logprobs=20,
        )
        allowed, prompt, output = np.ones(vocabulary, bool), [ranked[1], ranked[6]], []
        allowed[ranked[2]] = False
        mask = np.packbits(allowed, bitorder="little").tobytes()
        logprobs = references.log_softmax(logits)
        for token in await draw(sampling, 16, prompt, mask):
            scores = references.scores(logits, sampling, prompt, output)
            output.append(int(np.where(allowed, scores, -np.inf).argmax()))
            assert token.id == output[-1], output
            assert [id_ for id_, _ in token.top_logprobs] == ranked[:20]
            found = [token.logprob, *(value for _, value in token.top_logprobs)]
            assert np.allclose(found, logprobs[[token.id, *ranked[:20]]], atol=1e-4)
        assert ranked[50] in output and len(set(output)) < len(output)


async def seeds(name):
    """A seed gives one text at any batch size, and each token is one that the rules allow."""
    engine, (prompt, _) = await shared(name), await oracle(name)
    from checks import references

    rules = {"temperature": 1.3, "top_k": 6, "top_p": 0.9, "frequency_penalty": 1.5}
    watched = await complete(engine, prompt, 24, seed=7, return_logits=True, **rules)
    tokens, sampling = watched["choices"][0]["token_ids"], Sampling(**rules)
    for at, logits in enumerate(watched["logits"][len(prompt) - 1 :]):
        scores = references.scores(logits, sampling, prompt, tokens[:at])
        assert references.distribution(scores, sampling)[tokens[at]] > 0
    for size in (1, 5, 64):
        plan = {"batch_tokens": size}
        assert await tokens_of(engine, prompt, 24, seed=7, plan=plan, **rules) == tokens
    assert await tokens_of(engine, prompt, 24, seed=8, **rules) != tokens
