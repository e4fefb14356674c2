"""Every AITS function through `compat` and through the original: the differences, and the speed.

python -m validation.cross_check --r-library FOLDER
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from aits_jax import InputError
from aits_jax.compat.names import FUNCTIONS
from validation import cases, rules

TIMING = Path(__file__).with_name("timing.R")
TWENTY_TIMES = {*rules.OBJECTIVE_OF, "IAR.kalman", "IAR.Test", "IAR.Test2"}


def record(original: Any, call: cases.Call) -> dict[str, Any]:
    """A case in the form of tests/recordings."""
    case = call._asdict() | {"value": rules.call(original, call.call, call.args, call.seed)}
    case = {key: _plain(value) for key, value in case.items() if value is not None}
    return case | {"rule": "unstable filter"} if rules.is_unstable(case) else case


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items() if key != "out"}
    return np.asarray(value).tolist()


def python_seconds(call: cases.Call) -> float:
    function = FUNCTIONS[call.call]
    named = {key.replace(".", "_"): value for key, value in call.args.items()}
    timer = timeit.Timer(lambda: function(**named))
    timer.timeit(1)
    times = int(0.05 / (timer.timeit(2) / 2)) + 1
    return min(timer.repeat(5, times)) / times


def seconds_through_r(calls: dict[str, Any], library: str | None) -> list[float] | None:
    """The R package's times, in an R of its own as its users have it; None if not installed."""
    from rpy2 import robjects

    from aits_jax.compat.bridge import to_r

    script = (
        "given <- commandArgs(TRUE); .libPaths(c(given[3], .libPaths())); source(given[1]);"
        "calls <- readRDS(given[2]); if (requireNamespace('AITS', quietly = TRUE))"
        "for (name in names(calls)) cat(seconds_per_call('AITS', name, calls[[name]]), '')"
    )
    with tempfile.TemporaryDirectory() as folder:
        robjects.r["saveRDS"](to_r(calls), saved := str(Path(folder) / "calls.rds"))
        printed = subprocess.check_output(
            ["Rscript", "-e", script, TIMING, saved, library or folder],
            env=os.environ | {"RETICULATE_PYTHON": sys.executable},
        )
    return [float(word) for word in printed.split()] or None


def speeds(points: int, library: str | None) -> dict[str, str]:
    from rpy2 import robjects

    from aits_jax.compat.bridge import r_arguments, to_r

    robjects.r["source"](str(TIMING))
    timed = list(cases.at_random(np.random.default_rng(points), points))
    in_r = {
        call.call: r_arguments(call.call, **{k.replace(".", "_"): v for k, v in call.args.items()})
        for call in timed
    }
    through_r, cells = seconds_through_r(in_r, library), {}
    for index, call in enumerate(timed):
        theirs = robjects.r["seconds_per_call"]("iAR", call.call, to_r(in_r[call.call]))[0]
        ours, target = python_seconds(call), 20 if call.call in TWENTY_TIMES else 1
        from_r = _ratio(theirs / through_r[index], target * (target > 1)) if through_r else ""
        times = " | ".join(f"{float(f'{1e3 * seconds:.3g}'):,g}" for seconds in (theirs, ours))
        cells[call.call] = f"{times} | {_ratio(theirs / ours, target)} | {from_r}"
    return cells


def _ratio(ratio: float, target: float) -> str:
    text = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}"
    return text if ratio >= target else f"**{text}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--r-library", help="the folder that holds iAR 0.1.0, and perhaps AITS")
    parser.add_argument("--rounds", type=int, default=10, help="random cases per function")
    parser.add_argument("--seed", type=int, help="of the random cases; by default a fresh one")
    parser.add_argument("--points", type=int, default=300, help="of the timed calls; 0 for none")
    parser.add_argument("--record", type=Path, help="write the cases to this new JSON file")
    options = parser.parse_args()
    if options.record and options.record.exists():
        sys.exit(f"{options.record} exists; choose another name")
    try:
        from aits_jax.compat.bridge import Original

        original = Original(options.r_library)
    except (ImportError, InputError) as error:
        sys.exit(str(error))

    seed = int(np.random.default_rng().integers(10**6)) if options.seed is None else options.seed
    rng = np.random.default_rng(seed)
    calls = [*cases.on_example_stars()]
    calls += [call for _ in range(options.rounds) for call in cases.at_random(rng)]
    recorded = [record(original, call) for call in calls]
    if options.record:
        options.record.write_text(json.dumps(recorded), encoding="utf-8")
    found, failed = defaultdict(list), 0
    for number, case in enumerate(recorded):
        found[case["call"]].append(difference := rules.difference(case))
        if not difference <= rules.TOLERANCES[case["rule"]]:
            print(f"case {number}, {case['call']}: differs by {difference:.2g}", file=sys.stderr)
            failed += 1

    timings = speeds(options.points, options.r_library) if options.points else {}
    print("| Function | Cases | Worst difference | iAR, ms | Python, ms | Ratio | Ratio from R |")
    print("|---" * 7 + "|")
    for name in sorted(found, key=str.lower):
        worst = max(0, *found[name])
        print(f"| `{name}` | {len(found[name])} | {worst:.0e} | {timings.get(name, ' | | | ')} |")
    print(f"\n{len(recorded) - failed} of {len(recorded)} cases agree (--seed {seed})")
    if unstable := sum(case["rule"] == "unstable filter" for case in recorded):
        print(
            f"In {unstable} the original's BIAR filter diverged, so dense algebra stood in for it"
        )
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
