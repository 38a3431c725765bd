"""Runs transformers on a prompt for which no choice, of expert or of token, is a near tie.

Any correct engine then makes the same choices, whatever its rounding.
"""

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

PROMPT_TOKENS = 41
NEW_TOKENS = 10
# The least lead of a choice over the next best, in standard deviations of the scores.
TOKEN_MARGIN = 0.04
EXPERT_MARGIN = 0.015
PATIENCE = 200


class Routing(TorchFunctionMode):
    """Watches the routers, which are all that calls top-k."""

    def __init__(self):
        super().__init__()
        self.experts, self.margins = [], []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if function in (torch.topk, torch.Tensor.topk):
            scores = args[0].numpy()
            if np.allclose(scores.sum(-1), 1):
                scores = np.log(scores)
            self.experts.append(result.indices.numpy())
            self.margins.append(_margins(scores, result.indices.shape[-1]))
        return result


def _margins(scores, chosen):
    ranked = np.sort(scores)
    return (ranked[:, -chosen] - ranked[:, -chosen - 1]) / scores.std(-1)


def _run(model, ids):
    """The logits, the experts by layer, and the positions whose routing is a near tie."""
    with Routing() as routing:
        logits = model(torch.tensor([ids]), use_cache=False).logits[0].numpy()
    margins = np.min([np.ones(len(ids)), *routing.margins], axis=0)
    return logits, routing.experts, np.flatnonzero(margins < EXPERT_MARGIN)


@torch.no_grad()
def clear_cut_run(model, candidates):
    random = np.random.default_rng(0)
    for attempt in range(20 * PATIENCE):
        if attempt % PATIENCE == 0:  # some prompts lead into the same loop whatever their end
            ids = random.choice(candidates, PROMPT_TOKENS).tolist()
        logits, experts, ties = _run(model, ids)
        if len(ties) or _margins(logits[-1:], 1)[0] < TOKEN_MARGIN or _repeats(ids):
            ids = ids[:PROMPT_TOKENS]
            ids[min([*ties, PROMPT_TOKENS - 1])] = int(random.choice(candidates))
        elif len(ids) < PROMPT_TOKENS + NEW_TOKENS:
            ids.append(int(logits[-1].argmax()))
        else:
            prompt, tokens = np.split(np.array(ids, np.int32), [PROMPT_TOKENS])
            routed = {"experts": np.stack(experts, axis=1).astype(np.int32)} if experts else {}
            return {"prompt": prompt, "tokens": tokens, "logits": logits} | routed
    raise AssertionError("Every prompt tried has a near tie.")


def _repeats(ids):
    return ids[PROMPT_TOKENS:].count(ids[-1]) > 2
