rule fit:
    """Develop a model on all rows."""
    input:
        inputs_of("fit"),
    output:
        "results/{name}/work/fit/{key}.npz",
    log:
        "results/{name}/work/fit/{key}.log",
    priority: 2
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("fit"),
    shell:
        COMMAND


rule split:
    """Develop a model on the development part of a split."""
    input:
        inputs_of("split"),
    output:
        "results/{name}/work/split/{key}.npz",
    log:
        "results/{name}/work/split/{key}.log",
    priority: 2
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("split"),
    shell:
        COMMAND


rule predict:
    """Predict folds from models developed without them."""
    input:
        inputs_of("predict"),
    output:
        "results/{name}/work/predict/{key}.npz",
    log:
        "results/{name}/work/predict/{key}.log",
    priority: 3
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("predict"),
    shell:
        COMMAND


rule bootstrap:
    """Repeat the development in bootstrap replicates."""
    input:
        inputs_of("bootstrap"),
    output:
        "results/{name}/work/bootstrap/{key}.npz",
    log:
        "results/{name}/work/bootstrap/{key}.log",
    priority: 3
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("bootstrap"),
    shell:
        COMMAND


rule external:
    """Validate and update a model in another cohort."""
    input:
        inputs_of("external"),
    output:
        "results/{name}/work/external/{key}.npz",
    log:
        "results/{name}/work/external/{key}.log",
    priority: 1
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("external"),
    shell:
        COMMAND


rule decompose:
    """Split the error into noise, bias and variance."""
    input:
        inputs_of("decompose"),
    output:
        "results/{name}/work/decompose/{key}.npz",
    log:
        "results/{name}/work/decompose/{key}.log",
    priority: 3
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **requests_of("decompose"),
    shell:
        COMMAND
