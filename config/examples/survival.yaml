# The time to coronary heart disease in the Western Collaborative Group Study, with a Cox model.
# docs/time-to-event.md explains it.
name: survival
title: Time to coronary heart disease in the WCGS

data:
  path: data/wcgs_follow_up.csv
  outcome: chd69
  time: years
  derive:
    years: time169 / 365.25
  columns:
    chd69: {label: coronary heart disease}
    time169: {label: "follow-up, days"}
    years: {label: "follow-up, years"}
    age: {label: "Age, years"}
    chol: {label: "Total cholesterol, mg/dL"}
    sbp: {label: "Systolic blood pressure, mmHg"}
    smoke: {label: Current smoker}
    dibpat: {label: Behaviour pattern, reference: Type B}
  exclude:
    - chol >= 645 # one man, far above all the others

horizon: [8, 5]

models:
  simple:
    formula: age + chol + sbp + smoke
  curved:
    formula: age + rcs(chol, 3) + rcs(sbp, 3) + smoke + dibpat

thresholds: [0.05, 0.1, 0.2]
