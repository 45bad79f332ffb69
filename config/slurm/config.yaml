# A profile for SLURM: snakemake --profile config/slurm --configfile my.yaml
# Rules work out their own memory and run time, and double both at each retry.
executor: slurm
jobs: 100
local-cores: 2
retries: 2
latency-wait: 60
rerun-incomplete: true
# Your site's account and partition, if it has no defaults:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: short
