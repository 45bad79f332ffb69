usage:
  mandatory-flags:
    desc: >-
      Install the package first, with pip install from the repository. Jobs run in the Python
      environment that Snakemake runs in, so no software deployment flag is needed.
    flags: ""
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: false
