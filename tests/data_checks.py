"""What the tests of the data checks share. They clean the data, and fit nothing."""

import re
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from heldout.commands.init import write_starter
from heldout.config.checks import load_analysis
from heldout.config.spec import Source
from heldout.data.cohorts import clean_cohorts
from heldout.errors import UserError


def patients(n=300, seed=0):
    """Return three predictors, the `days` of follow-up, and whether the patient `died`."""
    rng = np.random.default_rng([7, seed])
    frame = pd.DataFrame(
        {
            "age": rng.normal(62, 9, n).round(),
            "sex": rng.choice(["F", "M"], n),
            "marker": rng.normal(5, 1, n).round(2),
        }
    )
    death = rng.exponential(900 * np.exp(0.5 * (5 - frame.marker)))
    censoring = rng.uniform(0, 2400, n)
    return frame.assign(days=np.ceil(np.minimum(death, censoring)), died=(death < censoring) * 1)


def cleaned(config):
    """Return the sample of each cohort."""
    cohorts = clean_cohorts(load_analysis(deepcopy(config)).cleaning)
    return {name: cohort.sample for name, cohort in cohorts.items()}


def stop_message(config):
    """Return the message with which cleaning stops."""
    with pytest.raises(UserError) as stop:
        cleaned(config)
    return str(stop.value)


def pasted(config, message, answer):
    """Return the config with the first or the second line of each doubt in its place."""
    config = deepcopy(config)
    answers = re.findall(r"(?m)^   If .*?(?:under ([\w. ]+):\n +(.*))?$", message)
    for section, line in answers[answer::2]:
        place = config
        for key in section.replace("the model", "models.m").split("."):
            place = place.setdefault(key, {})
        place.update(yaml.safe_load(line))
    return config


def answered(config, answer):
    """Return the config with one answer to each of the doubts that stop it."""
    return pasted(config, stop_message(config), answer)


def initialised(frame, outcome, time=None):
    """Return the config that `heldout init` writes, as data.yaml, for these data."""
    frame.to_csv("data.csv", index=False)
    Path("data.yaml").unlink(missing_ok=True)
    write_starter(Source("data.csv"), outcome, None, time, None)
    return yaml.safe_load(Path("data.yaml").read_text())
