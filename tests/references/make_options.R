# Writes options.json from the data in survival.json. Run it from the project's root, in R with survival,
# survey, glmnet 5, mice and jsonlite.
suppressMessages(for (p in c("survival", "survey", "glmnet", "mice")) library(p, character.only = TRUE))
d <- as.data.frame(jsonlite::fromJSON("tests/references/survival.json")$data)
d$g <- factor(d$g); set.seed(4); d$w <- round(runif(nrow(d), 0.5, 3), 2)
out <- list(w = d$w)
left <- c(binary = "y ~", continuous = "t ~", cox = "Surv(t, y) ~")
fit <- function(kind, right, data = d) {
  f <- as.formula(paste(left[[kind]], right))
  switch(kind, binary = do.call(glm, list(f, binomial, data, control = list(epsilon = 1e-13))),
         continuous = do.call(lm, list(f, data)), cox = do.call(coxph, list(f, data, eps = 1e-11)))
}
both <- function(fit) list(estimate = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))))
design <- svydesign(~1, weights = ~w, data = d)
out$survey <- list(binary = both(svyglm(y ~ x1 + x2 + g, design, family = quasibinomial, epsilon = 1e-13)),
                   continuous = both(svyglm(t ~ x1 + x2 + g, design)), cox = both(svycoxph(Surv(t, y) ~ x1 + x2 + g, design)))
gappy <- transform(d, x1 = ifelse(w > 2.5, NA, x1), hazard = nelsonaalen(d, t, y)); gappy$g[d$pair %% 4 == 0] <- NA
for (kind in names(left)) {
  large <- fit(kind, "offset(x1 / 2) + x2 + g"); small <- fit(kind, "offset(x1 / 2)")
  p <- if (kind == "continuous") anova(small, large)[2, "Pr(>F)"] else pchisq(2 * (c(logLik(large)) - c(logLik(small))), 3, lower.tail = FALSE)
  out$offset[[kind]] <- c(both(large), p = p)

  path <- function(...) glmnet(as.matrix(d[c("x1", "x2", "q")]), switch(kind, binary = d$y, continuous = d$t, cox = Surv(d$t, d$y)),
                               switch(kind, binary = "binomial", continuous = "gaussian", cox = "cox"), weights = d$w, offset = d$p,
                               penalty.factor = c(1, 0, 1), cox.ties = "efron", control = list(thresh = 1e-13), ...)
  out$glmnet[[kind]] <- list(top = path()$lambda[1], estimate = unname(path(lambda = 0.03 * c(4, 2, 1))$beta[, 3]))

  stepped <- coef(step(fit(kind, "x1 * g + x2 + p + q + pair + x2:w"), scope = list(lower = ~pair), direction = "backward", trace = 0))
  out$step[[kind]] <- unname(stepped[names(stepped) != "(Intercept)"])

  used <- c("x1", "x2", "g", switch(kind, binary = "y", continuous = "t", cox = c("y", "hazard")))
  imputed <- mice(gappy[used], m = 200, seed = 1, printFlag = FALSE)
  fits <- lapply(complete(imputed, "all"), function(own) fit(kind, "x1 + x2 + g", transform(own, t = d$t)))
  out$mice[[kind]] <- with(pool(fits)$pooled, list(estimate = estimate, se = sqrt(t), complete_df = dfcom[1]))
}
writeLines(jsonlite::toJSON(out, digits = 12, auto_unbox = TRUE), "tests/references/options.json")
