"""A grader that asks an entailment model, on this machine. It needs: pip install transformers torch"""

import re
import threading
from functools import cache

one_at_a_time = threading.Lock()


@cache
def classifier():
    """Loaded at the first vote, since this file is also executed whenever the taskset is read."""
    from transformers import pipeline

    return pipeline("zero-shot-classification", model="facebook/bart-large-mnli")


def grade(criterion, text, context):
    """The criterion is met if one sentence entails it, and that sentence is the quotation."""
    sentences = [sentence for sentence in re.split(r"(?<=[.!?])\s+", text) if sentence.strip()]
    label = criterion[0].lower() + criterion[1:]
    with one_at_a_time:
        classify = classifier()
        results = [classify(one, [label], hypothesis_template="The writer {}.", multi_label=True) for one in sentences]
    best = max(results, key=lambda result: result["scores"][0])
    return {"met": best["scores"][0] > 0.9, "quote": best["sequence"]}
