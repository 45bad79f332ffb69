"""Write the simulated data sets of config/examples. Run it from the project's root."""

import numpy as np
import pandas as pd


def lung_function(rng: np.random.Generator, n: int = 400) -> pd.DataFrame:
    age, height = rng.uniform(25, 80, n).round(), rng.normal(170, 9, n).round()
    smoking = rng.choice(["Never", "Former", "Current"], n, p=[0.5, 0.3, 0.2])
    decline = pd.Series(smoking).map({"Never": 0.024, "Former": 0.030, "Current": 0.042})
    fev1 = 4.2 + 0.04 * (height - 170) - decline * (age - 25) + rng.normal(0, 0.4, n)
    return pd.DataFrame({"fev1": fev1.round(2), "age": age, "height": height, "smoking": smoking})


def expression(rng: np.random.Generator, n: int = 120, p: int = 500) -> pd.DataFrame:
    """Genes come in correlated tens. The first gene of the first five tens matters."""
    genes = 0.6 * np.repeat(rng.normal(size=(n, p // 10)), 10, axis=1) + 0.8 * rng.normal(
        size=(n, p)
    )
    response = rng.logistic(size=n) < genes[:, 0:50:10] @ [1.6, -1.4, 1.2, -1.0, 0.8]
    frame = pd.DataFrame(genes.round(2), columns=[f"gene{j:03}" for j in range(1, p + 1)])
    return pd.concat([pd.Series(response.astype(int), name="response"), frame], axis=1)


def cubic(rng: np.random.Generator, n: int = 100) -> pd.DataFrame:
    x = rng.uniform(-2, 2, n).round(4)
    truth = x**3 - 2 * x
    return pd.DataFrame({"y": truth + rng.normal(size=n), "x": x, "truth": truth}).round(4)


def admissions(rng: np.random.Generator, patients: int, first: int, shift: float) -> pd.DataFrame:
    """Up to three admissions a patient, in eight hospitals. Lactate is often not measured."""
    who = np.repeat(np.arange(patients), rng.choice([1, 2, 3], patients, p=[0.7, 0.2, 0.1]))
    n = len(who)
    age = rng.normal(66, 14, patients).clip(18, 99).round()[who]
    male, hospital = rng.random(patients)[who] < 0.55, rng.integers(0, 8, patients)[who]
    sbp = rng.normal(125, 24, n).round()
    lactate = np.exp(rng.normal(0.5, 0.5, n) - 0.008 * (sbp - 125)).round(1)
    lp = -2.1 + shift + 0.04 * (age - 66) + 0.3 * male + 1.1 * np.log(lactate) - 0.6
    lp += 0.0005 * (sbp - 135) ** 2 + rng.normal(0, 0.25, 8)[hospital]
    lp += rng.normal(0, 0.6, patients)[who]
    day = (
        np.datetime64("2021-01-01") + rng.integers(0, 1400, patients)[who] + rng.integers(0, 60, n)
    )
    columns = {"patient": [f"P{first + i:05}" for i in who], "admitted": day}
    columns |= {"hospital": np.array(list("ABCDEFGH"))[hospital], "age": age.astype(int)}
    columns |= {"sex": np.where(male, "Male", "Female"), "sbp": sbp.astype(int)}
    columns |= {"lactate": np.where(rng.random(n) < 0.15, np.nan, lactate)}
    return pd.DataFrame(columns | {"icu": np.where(rng.logistic(size=n) < lp, "Yes", "No")})


if __name__ == "__main__":
    random = np.random.default_rng
    lung_function(random(1)).to_csv("data/lung_function.csv", index=False)
    expression(random(2)).to_csv("data/expression.csv.gz", index=False)
    cubic(random(3)).to_csv("data/cubic.csv", index=False)
    admissions(random(4), 1500, 1, 0).to_csv("data/admissions.csv", index=False)
    admissions(random(5), 600, 5001, 0.7).to_csv("data/admissions_abroad.csv", index=False)
