rule pool:
    """Measure a model's performance."""
    input:
        inputs_of("pool"),
    output:
        "results/{name}/work/pool/{key}.npz",
    log:
        "results/{name}/work/pool/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("pool"),
    shell:
        COMMAND


rule calibrate:
    """Work out a model's calibration and net benefit."""
    input:
        inputs_of("calibrate"),
    output:
        "results/{name}/work/calibrate/{key}.npz",
    log:
        "results/{name}/work/calibrate/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("calibrate"),
    shell:
        COMMAND


rule compare:
    """Compare the models in pairs."""
    input:
        inputs_of("compare"),
    output:
        "results/{name}/work/compare/{key}.npz",
    log:
        "results/{name}/work/compare/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("compare"),
    shell:
        COMMAND
