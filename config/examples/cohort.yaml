# A whole study: repeated admissions, missing values, centres, a split in time, subgroups, a score
# that is already in use, and a cohort elsewhere.
name: cohort
title: Transfer to intensive care after admission (simulated)
data:
  path: data/admissions.csv
  outcome: icu
  id: patient
  columns:
    icu: {label: transfer to intensive care}
    patient: {label: patient number}
    admitted: {label: date of admission}
    age: {label: "Age, years"}
    age_group: {label: Age group}
    sex: {label: Sex}
    sbp: {label: "Systolic blood pressure, mmHg"}
    lactate: {label: "Lactate, mmol/L"}
  derive:
    age_group: ifelse(age >= 70, "70 or over", "Under 70")
  missing: impute
models:
  new:
    formula: age + sex + rcs(sbp, 4) + log(lactate)
  old_score:
    coefficients: {Intercept: -4.5, age: 0.06, "sex[Male]": 0.4, sbp: -0.01}
split: {date: admitted, from: 2024-01-01}
centre: hospital
subgroups: [sex, age_group]
external:
  abroad: {path: data/admissions_abroad.csv}
thresholds: [0.1, 0.2]
