rule fit:
    """Develop one model, or several quick ones, on all rows."""
    input:
        data=rules.clean.output.data,
        settings="results/{name}/work/data-{data}/fit/{model}/{key}.settings",
    output:
        directory("results/{name}/work/data-{data}/fit/{model}/{key}"),
    log:
        "results/{name}/work/data-{data}/fit/{model}/{key}.log",
    priority: 6
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {output:q}")


rule split:
    """Develop a model on the development part of a split."""
    input:
        data=rules.clean.output.data,
        folds=rules.assign.output.folds,
        settings="results/{name}/work/data-{data}/split/{model}/{resampling}/{key}.settings",
    output:
        directory("results/{name}/work/data-{data}/split/{model}/{resampling}/{key}"),
    log:
        "results/{name}/work/data-{data}/split/{model}/{resampling}/{key}.log",
    priority: 6
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {input.folds:q} {output:q}")


rule predict:
    """Predict a share of the folds, each from a model developed without it."""
    input:
        data=rules.clean.output.data,
        folds=rules.assign.output.folds,
        settings="results/{name}/work/data-{data}/predict/{model}/{resampling}/{key}/part{part}.settings",
    output:
        directory("results/{name}/work/data-{data}/predict/{model}/{resampling}/{key}/part{part}"),
    log:
        "results/{name}/work/data-{data}/predict/{model}/{resampling}/{key}/part{part}.log",
    priority: 4
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {input.folds:q} {output:q}")


rule bootstrap:
    """Repeat the development in a share of the bootstrap replicates."""
    input:
        data=rules.clean.output.data,
        settings="results/{name}/work/data-{data}/bootstrap/{model}/seed{seed}/{key}/part{part}.settings",
    output:
        directory("results/{name}/work/data-{data}/bootstrap/{model}/seed{seed}/{key}/part{part}"),
    log:
        "results/{name}/work/data-{data}/bootstrap/{model}/seed{seed}/{key}/part{part}.log",
    priority: 5
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {output:q}")


rule external:
    """Validate and update a model in another cohort."""
    input:
        data=rules.clean.output.data,
        fit=needed_by("external/{model}/{cohort}", "fit"),
        settings="results/{name}/work/data-{data}/external/{model}/{cohort}/{key}.settings",
    output:
        "results/{name}/work/data-{data}/external/{model}/{cohort}/{key}.pkl",
    log:
        "results/{name}/work/data-{data}/external/{model}/{cohort}/{key}.log",
    priority: 4
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {output:q}")


rule decompose:
    """Split the error into noise, bias and variance."""
    input:
        data=rules.clean.output.data,
        folds=rules.assign.output.folds,
        settings="results/{name}/work/data-{data}/decompose/{model}/{resampling}/{key}.settings",
    output:
        "results/{name}/work/data-{data}/decompose/{model}/{resampling}/{key}.pkl",
    log:
        "results/{name}/work/data-{data}/decompose/{model}/{resampling}/{key}.log",
    priority: 4
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {input.folds:q} {output:q}")
