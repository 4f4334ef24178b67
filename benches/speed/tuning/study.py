"""Runs a study with Optuna's default sampler for each request on stdin.

For each trial it prints the values, reads their score fraction, and prints the best values so far.
"""

import json
import sys

import optuna


def run_study(start: list[float], seed: int, trials: int) -> None:
    names = [f"x{index}" for index in range(len(start))]
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(dict(zip(names, start, strict=True)))
    for _ in range(trials):
        trial = study.ask()
        print(json.dumps([trial.suggest_float(name, 0.0, 1.0) for name in names]), flush=True)
        study.tell(trial, float(sys.stdin.readline()))
        best = study.best_params
        print(json.dumps([best[name] for name in names]), flush=True)


optuna.logging.set_verbosity(optuna.logging.WARNING)
for request in sys.stdin:
    run_study(**json.loads(request))
