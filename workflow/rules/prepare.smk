checkpoint clean:
    """Read and clean the data. What it finds decides the other jobs."""
    input:
        inputs_of("clean"),
    output:
        directory("results/{name}/work/clean/{key}"),
    log:
        "results/{name}/work/clean/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("clean"),
    shell:
        COMMAND


rule describe:
    """Describe the patients."""
    input:
        inputs_of("describe"),
    output:
        "results/{name}/work/describe/{key}.npz",
    log:
        "results/{name}/work/describe/{key}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("describe"),
    shell:
        COMMAND


rule assign:
    """Draw the split or the folds."""
    input:
        inputs_of("assign"),
    output:
        "results/{name}/work/assign/{key}.npz",
    log:
        "results/{name}/work/assign/{key}.log",
    priority: 4
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("assign"),
    shell:
        COMMAND
