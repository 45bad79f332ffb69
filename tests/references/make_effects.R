# Writes effects.json. Run from the repository's root: Rscript tests/references/make_effects.R
library(rms)

ward <- na.omit(read.csv("data/admissions.csv"))
ward$y <- as.integer(ward$icu == "Yes")
ward$sex <- factor(ward$sex)
ward$hospital <- factor(ward$hospital)
ward$t <- 1 + (ward$age * 7 + ward$sbp * 3) %% 41
described <- datadist(ward[c("age", "sbp", "lactate", "sex", "hospital")])
options(datadist = "described")

right <- "rcs(sbp, 4) * sex + rcs(age, 3) + log(lactate) + hospital"
of <- function(fit) {
  effects <- summary(fit, age = c(40, 80), sex = "Female", hospital = "A", antilog = FALSE)
  effects <- effects[effects[, "Type"] == 1, ]
  tests <- anova(fit)
  # Fox and Monette's determinant formula, on the covariance of the slopes.
  covariance <- vcov(fit)
  slopes <- setdiff(colnames(covariance), "Intercept")
  correlation <- cov2cor(covariance[slopes, slopes])
  inflation <- function(own) {
    det(correlation[own, own, drop = FALSE]) * det(correlation[!own, !own]) / det(correlation)
  }
  list(
    effects = data.frame(
      name = rownames(effects), estimate = effects[, "Effect"], lower = effects[, "Lower 0.95"],
      row.names = NULL
    ),
    tests = data.frame(
      name = trimws(rownames(tests)), df = tests[, "d.f."], p = tests[, "P"], row.names = NULL
    ),
    lactate_vif = vif(fit)[["lactate"]],
    hospital_vif = inflation(startsWith(slopes, "hospital"))
  )
}
ward$score <- ward$y + ward$sbp %% 7 / 3 + (ward$age / 60)^2
found <- list(
  y = of(lrm(as.formula(paste("y ~", right)), ward)),
  score = of(ols(as.formula(paste("score ~", right)), ward)),
  t = of(cph(as.formula(paste("survival::Surv(t, y) ~", right)), ward, eps = 1e-10))
)
jsonlite::write_json(found, "tests/references/effects.json", digits = 10, auto_unbox = TRUE)
