# Snakemake takes a finished job for up to date while its checkpoint has yet to run. This rule is
# not behind the checkpoint, so any change gets through it to the rules below.
rule notice:
    """Notice a change in the config, the data or the code."""
    input:
        current,
    output:
        "results/{name}/work/noticed.txt",
    log:
        "results/{name}/work/notice.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "date > {output:q}"


rule tables:
    """Write the tables."""
    input:
        **final_inputs_of("tables"),
        noticed=rules.notice.output,
    output:
        directory("results/{name}/tables"),
        "results/{name}/provenance.json",
        joined="results/{name}/work/tables.npz",
    log:
        "results/{name}/work/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    shell:
        COMMAND


rule export:
    """Write the model files and the held-out predictions."""
    input:
        **final_inputs_of("export"),
        noticed=rules.notice.output,
    output:
        directory("results/{name}/models"),
        directory("results/{name}/predictions"),
    log:
        "results/{name}/work/export.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    shell:
        COMMAND


rule report:
    """Draw the figures and write the report."""
    input:
        **final_inputs_of("report"),
        noticed=rules.notice.output,
        tables=rules.tables.output.joined,
    output:
        "results/{name}/report.html",
        directory("results/{name}/figures"),
    log:
        "results/{name}/work/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 8
    shell:
        COMMAND


rule tidy:
    """Remove the intermediate files that this config no longer uses."""
    input:
        **final_inputs_of("tidy"),
        results=published,
    log:
        "results/tidy.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        COMMAND
