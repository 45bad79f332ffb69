rule explain:
    """Work out the coefficients, tests and effects of every final model."""
    input:
        data=rules.clean.output.data,
        fits=needed_by("explain", "fit", "split"),
        replicates=needed_by("explain", "bootstrap"),
        settings="results/{name}/work/data-{data}/explain/{key}.settings",
    output:
        directory("results/{name}/work/data-{data}/explain/{key}"),
    log:
        "results/{name}/work/data-{data}/explain/{key}.log",
    priority: early_if_long
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {output:q}")


rule pool:
    """Measure and compare the performance of every model."""
    input:
        data=rules.clean.output.data,
        folds=needed_by("pool", "assign"),
        fits=needed_by("pool", "fit", "split"),
        predictions=needed_by("pool", "predict"),
        cohorts=needed_by("pool", "external"),
        replicates=needed_by("pool", "bootstrap"),
        errors=needed_by("pool", "decompose"),
        settings="results/{name}/work/data-{data}/pool/{key}.settings",
    output:
        directory("results/{name}/work/data-{data}/pool/{key}"),
    log:
        "results/{name}/work/data-{data}/pool/{key}.log",
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {output:q}")


rule calibrate:
    """Work out the calibration and net benefit of every model."""
    input:
        data=rules.clean.output.data,
        folds=needed_by("calibrate", "assign"),
        fits=needed_by("calibrate", "fit", "split"),
        predictions=needed_by("calibrate", "predict"),
        cohorts=needed_by("calibrate", "external"),
        settings="results/{name}/work/data-{data}/calibrate/{key}.settings",
    output:
        directory("results/{name}/work/data-{data}/calibrate/{key}"),
    log:
        "results/{name}/work/data-{data}/calibrate/{key}.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {output:q}")
