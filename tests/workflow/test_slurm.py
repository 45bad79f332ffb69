import os
import re
import shlex
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from support import ROOT, Outcome, configured, run_config, simulated, snakemake_command

pytestmark = pytest.mark.slurm

# Once a bootstrap job is with SLURM, cancel it, and edit the config under the jobs that wait.
DRIVER = """
timeout 900 {snakemake} > run.log 2>&1 &
for _ in $(seq 3000); do
  job=$(squeue -h -o '%i %k' | grep -m1 rule_bootstrap | cut -d' ' -f1)
  [ -n "$job" ] && break
  sleep 0.1
done
scancel "$job"
echo '{{name: edited, seed: 99, unknown: key}}' > config.yaml
wait $!
"""


def can_start_slurm():
    tools = all(shutil.which(tool) for tool in ("slurmctld", "munged", "unshare", "ip"))
    ready = tools and os.geteuid() == 0 and find_spec("snakemake_executor_plugin_slurm")
    return ready and subprocess.run(["unshare", "-n", "true"], check=False).returncode == 0


def test_a_cluster_run_with_a_cancelled_job_gives_the_tables_of_a_local_run():
    if not can_start_slurm():
        pytest.skip("needs root, SLURM, munge and the slurm extra")
    config = configured(simulated(), bootstrap=48, folds=4, seed=3)
    Path("config.yaml").write_text(yaml.safe_dump(config | {"jobs": {"folds": 2, "bootstrap": 3}}))
    flags = ["--profile", str(ROOT / "config" / "slurm"), "--configfile", "config.yaml"]
    # This cluster has no accounting database for sacct to ask.
    flags += ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=1"]
    driver = DRIVER.format(
        snakemake=shlex.join(snakemake_command(*flags, "--seconds-between-status-checks=1"))
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # munged insists
        cluster = ["unshare", "-n", str(Path(__file__).with_name("cluster.sh")), folder]
        run = subprocess.run([*cluster, "bash", "-c", driver], check=False)
    log = Path("run.log").read_text()
    assert run.returncode == 0, log[-5000:]
    assert "CANCELLED" in log
    memory = [int(mb) for mb in re.findall(r"^rule bootstrap:.*?\bmem_mb=(\d+)", log, re.S | re.M)]
    assert memory == [memory[0]] * 3 + [2 * memory[0]]
    assert log.count("\nrule predict:") == 2
    assert "localrule report:" in log
    assert (
        Outcome("results/t").table_bytes() == run_config(config | {"name": "local"}).table_bytes()
    )
