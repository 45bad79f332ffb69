import subprocess
import sys
from pathlib import Path

from support import ROOT, Outcome, configured, simulated


def test_the_workflow_runs_as_a_module_of_another():
    Path("Snakefile").write_text(f"""
module validation:
    snakefile: {str(ROOT / "workflow" / "Snakefile")!r}
    config: {configured(simulated(), folds=3)!r}

use rule * from validation as heldout_*

rule mine:
    input: "results/t/report.html"
    output: "copy.html"
    default_target: True
    shell: "cp {{input}} {{output}}"
""")
    subprocess.run([sys.executable, "-m", "snakemake", "--cores=2"], check=True)
    assert Path("copy.html").read_text() == Outcome("results/t").html
