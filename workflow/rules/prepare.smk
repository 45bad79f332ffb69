rule clean:
    """Read, clean and describe the data, and stop on any doubt."""
    input:
        files=data_files,
        settings="results/{name}/work/data-{data}/cleaned.settings",
    output:
        data=directory("results/{name}/work/data-{data}/cleaned"),
    log:
        "results/{name}/work/data-{data}/cleaned.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {output:q}")


rule assign:
    """Draw the split or the folds."""
    input:
        data=rules.clean.output.data,
        settings="results/{name}/work/data-{data}/assign/{resampling}.settings",
    output:
        folds="results/{name}/work/data-{data}/assign/{resampling}.npy",
    log:
        "results/{name}/work/data-{data}/assign/{resampling}.log",
    priority: 6
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        run_script("{log:q} {input.settings:q} {input.data:q} {output:q}")
