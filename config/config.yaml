# Coronary heart disease in the Western Collaborative Group Study, after chapter 10 of Vittinghoff,
# Glidden, Shiboski and McCulloch, Regression Methods in Biostatistics. docs/config.md has every key.
name: wcgs
title: Coronary heart disease in the WCGS

data:
  path: data/wcgs.csv
  outcome: chd69
  event: "Yes"
  columns:
    chd69: {label: coronary heart disease}
    age: {label: "Age, years"}
    chol: {label: "Total cholesterol, mg/dL"}
    sbp: {label: "Systolic blood pressure, mmHg"}
    bmi: {label: "Body mass index, kg/m²"}
    smoke: {label: Current smoker}
    dibpat: {label: Behaviour pattern, reference: Type B}
  exclude:
    - chol >= 645 # one man, far above all the others

models:
  simple:
    formula: age + chol + sbp + bmi + smoke
  interactions:
    formula: age + bmi + chol + sbp + smoke + dibpat + bmi:chol + bmi:sbp

seed: 1001
split: 0.5
folds: 10
bootstrap: 500
thresholds: [0.05, 0.1, 0.2]
