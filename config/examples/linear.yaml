# A linear model with a factor and an interaction: lung function falls faster with age in smokers.
name: linear
title: Lung function by age and smoking (simulated)
data:
  path: data/lung_function.csv
  outcome: fev1
  columns:
    fev1: {label: "FEV1, litres"}
    height: {label: "Height, cm"}
    age: {label: "Age, years"}
    smoking: {label: Smoking, reference: Never}
models:
  additive: {formula: height + age + smoking}
  interaction: {formula: height + age * smoking}
  best: {pick_best: [additive, interaction]}
