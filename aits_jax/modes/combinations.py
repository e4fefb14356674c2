"""Names for the frequencies that are multiples, sums or differences of stronger ones."""

import numpy as np

PARTNERS = 12  # the strongest terms, whose sums and differences are tried
MULTIPLES = np.arange(2, 51)  # of the strongest term
STANDARD_ERRORS = 3.0
# In cycles over the span. Real stars drift a little, so very small errors are not taken literally.
LEAST_TOLERANCE = 0.02
NEIGHBOURHOOD = 25.0
MOST_CHANCE = 0.03


def combination_names(cycles: np.ndarray, error: np.ndarray, amplitude: np.ndarray) -> list[str]:
    """A name such as "2f1-f2" for each term, or "". The strongest comes first.

    In a rich spectrum some combination lies near any frequency. So a match stands only if the
    candidates that are at least as likely are too sparse around it to have matched by chance.
    """
    recipes = np.eye(len(cycles))  # each term as multiples of the independent ones
    for term in range(1, len(cycles)):
        candidates = _candidates(recipes[: min(term, PARTNERS)], amplitude)
        predicted = candidates @ cycles
        distance = abs(abs(predicted) - cycles[term])
        spread = np.sqrt(candidates**2 @ error**2 + error[term] ** 2)
        tolerance = np.maximum(STANDARD_ERRORS * spread, LEAST_TOLERANCE)
        best = np.argmax(distance < tolerance)
        reach = max(NEIGHBOURHOOD, cycles[term] / 4)
        rivals = np.unique(distance[: best + 1].round(6)) < reach
        if distance[best] < tolerance[best] < MOST_CHANCE * reach / max(rivals.sum(), 1):
            recipes[term] = np.sign(predicted[best]) * candidates[best]
    return ["" if recipe[term] else _spelled(recipe) for term, recipe in enumerate(recipes)]


def _candidates(partners: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
    """The likeliest first: a combination's amplitude follows the product of its partners'."""
    first, second = np.triu_indices(len(partners))
    order = np.argsort(-amplitude[first] * amplitude[second], kind="stable")
    one, other = partners[first[order]], partners[second[order]]
    pairs = np.stack([one + other, one - other], 1).reshape(-1, partners.shape[1])
    return np.vstack([np.outer(MULTIPLES, partners[0]), pairs[abs(pairs).sum(1) > 1]])


def _spelled(recipe: np.ndarray) -> str:
    parents = sorted(np.flatnonzero(recipe), key=lambda parent: recipe[parent] < 0)
    text = "".join(f"{recipe[parent]:+.0f}f{parent + 1}" for parent in parents)
    return text.replace("+1f", "+f").replace("-1f", "-f").removeprefix("+")
