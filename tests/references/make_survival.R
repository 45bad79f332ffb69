# Writes survival.json. Run it from the project's root, in R with survival, rms, glmnet 5, riskRegression,
# pmsampsize and jsonlite.
suppressMessages(for (p in c("survival", "rms", "glmnet", "riskRegression", "prodlim")) library(p, character.only = TRUE))
set.seed(3); n <- 300; out <- list()
d <- data.frame(x1 = round(rnorm(n), 3), x2 = round(rnorm(n), 3), g = sample(c("a", "b", "c"), n, TRUE), pair = rep(1:(n / 2), 2))
times <- cbind(runif(n, 0, 30), rexp(n, 0.08 * exp(0.7 * d$x1 - 0.3 * d$x2 + 0.5 * (d$g == "c"))), rexp(n, 0.04 * exp(0.5 * d$x2)))
d$t <- ceiling(2 * apply(times, 1, min)) / 2
d$state <- apply(times, 1, which.min) - 1
d$y <- 1 * (d$state == 1)
d$p <- round(plogis(-0.5 + 0.8 * d$x1), 2); d$q <- round(plogis(-0.5 + 0.4 * d$x1 - 0.4 * d$x2), 2)
out$data <- d
exact <- coxph.control(eps = 1e-11); horizon <- 8.25
formula <- Surv(t, y) ~ x1 + x2 + g
risk <- function(fit, new, ...) summary(survfit(fit, new, ...), times = horizon)

fit <- coxph(formula, d, control = exact, x = TRUE)
out$cox <- list(estimate = coef(fit), se = sqrt(diag(vcov(fit))), log_likelihood = fit$loglik[2], aic = AIC(fit),
                drop = drop1(fit, test = "Chisq")$LRT[-1], zph = cox.zph(fit)$table[, "chisq"],
                robust = sqrt(diag(vcov(coxph(formula, d, cluster = pair, control = exact)))),
                risks = c(1 - risk(fit, d[1:10, ])$surv))
drawn <- sample(n, replace = TRUE); again <- coxph(formula, d[drawn, ], control = exact, model = TRUE)
out$drawn <- list(counts = tabulate(drawn, n), estimate = coef(again), risks = c(1 - risk(again, d[1:10, ])$surv))

ranks <- function(weights) with(concordance(Surv(t, y) ~ p, d, reverse = TRUE, ymax = horizon, timewt = weights), c(concordance, sqrt(var)))
out$c_harrell <- ranks("n"); out$c_uno <- ranks("n/G2")
scores <- function(status) {
  found <- Score(list(p = d$p, q = d$q), Hist(t, status) ~ 1, cbind(d, status), times = horizon, cause = 1, summary = "ipa", cens.model = "km")
  observed <- summary(survfit(Surv(t, factor(status, 0:2)) ~ 1, d), times = horizon)
  list(auc = unlist(found$AUC$score[1, c("AUC", "se")]), brier = unlist(found$Brier$score[2, c("Brier", "se")]),
       scaled_brier = found$Brier$score$IPA[2], difference = unlist(found$AUC$contrasts[1, c("delta.AUC", "se")]),
       observed = c(observed$pstate[2], observed$std.err[2]))
}
out$scores <- list(y = scores(d$y), state = scores(d$state))

cut <- transform(d, y = y * (t <= horizon), t = pmin(t, horizon), lp = log(-log(1 - p)))
line <- coxph(Surv(t, y) ~ lp, cut, control = exact); out$slope <- c(coef(line), sqrt(vcov(line)))
knots <- rcspline.eval(cut$lp, nk = 3, knots.only = TRUE)
smooth <- coxph(Surv(t, y) ~ rcspline.eval(lp, knots, inclx = TRUE), cut, control = exact)
at <- risk(smooth, data.frame(lp = log(-log(1 - c(0.2, 0.4, 0.6)))), conf.type = "log-log")
out$curve <- list(eavg = mean(abs(c(1 - risk(smooth, cut)$surv) - d$p)), observed = c(1 - at$surv), upper = c(1 - at$lower))
out$follow_up <- unname(quantile(survfit(Surv(t, state == 0) ~ 1, d))$quantile)

both <- CSC(Hist(t, state) ~ x1 + x2 + g, d)
out$competing <- list(estimate = coef(both$models[[2]]))
# The risks are a product of matrix exponentials of each patient's cause-specific hazards. The competing
# events are moved a little later, as heldout treats a tie between the two causes in its own way.
apart <- transform(d, t = t + 0.125 * (state == 2))
steps <- lapply(1:2, function(cause) {
  curves <- survfit(coxph(Surv(t, state == cause) ~ x1 + x2 + g, apart, control = exact, model = TRUE), apart[1:10, ])
  diff(rbind(0, curves$cumhaz[curves$time <= horizon, ]))
})
out$competing$risks <- sapply(1:10, function(i) {
  moves <- Map(function(a, b) Matrix::expm(rbind(c(-a - b, a, b), 0, 0)), steps[[1]][, i], steps[[2]][, i])
  Reduce(`%*%`, moves)[1, 2]
})

x <- as.matrix(cbind(d[c("x1", "x2", "p", "q")], d$x1 * d$x2, d$x2^2))
# cv.glmnet scores its folds with Breslow's ties whatever it fits with, so coxph scores them here.
out$glmnet <- lapply(c(1, 0.3), function(alpha) {
  path <- function(rows, ...) glmnet(x[rows, ], Surv(d$t, d$y)[rows], "cox", alpha = alpha, cox.ties = "efron", control = list(thresh = 1e-13), ...)
  whole <- path(1:n); lambdas <- whole$lambda[1:25]
  deviance <- function(lp, rows) -2 * coxph(Surv(t, y) ~ offset(lp), cbind(d, lp)[rows, ])$loglik
  error <- rowSums(sapply(0:9, function(k) {
    rest <- 1:n %% 10 != k
    apply(predict(path(rest, lambda = lambdas), x), 2, function(lp) deviance(lp, 1:n) - deviance(lp, rest))
  })) / n
  list(alpha = alpha, lambdas = lambdas, error = unname(error), estimate = unname(whole$beta[, 25]))
})
invisible(capture.output(size <- pmsampsize::pmsampsize("s", csrsquared = 0.2, parameters = 4, rate = sum(d$y) / sum(d$t), timepoint = horizon, meanfup = mean(d$t))))
out$pmsampsize <- unname(size$results_table[1:2, 1])
writeLines(jsonlite::toJSON(out, digits = 12, auto_unbox = TRUE, dataframe = "columns"), "tests/references/survival.json")
