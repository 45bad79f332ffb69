# The same jobs as heldout's, in R on two cores: Rscript peer.R JOB [ALPHA REPEATS], beside data.csv.
library(parallel)
args <- commandArgs(trailingOnly = TRUE)
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))

deal_folds <- function(y, k, repeats) {
  set.seed(1)
  replicate(repeats, simplify = FALSE, {
    fold <- integer(length(y))
    for (members in split(seq_along(y), y)) fold[sample(members)] <- rep_len(seq_len(k), length(members))
    fold
  })
}
validate_on_two_cores <- function(fit, replicates) {
  halves <- mclapply(1:2, mc.cores = 2, function(i) {
    set.seed(i)
    rms::validate(fit, B = replicates / 2)[, "index.corrected"]
  })
  (halves[[1]] + halves[[2]]) / 2
}
read <- function() {
  d <- data.table::fread("data.csv", data.table = FALSE)
  if (is.null(d$time)) d else transform(d, y = y * (time <= 3000), time = pmin(time, 3000))
}
answer <- function(...) writeLines(paste(names(c(...)), format(c(...), digits = 12)), "answer.txt")

if (args[1] == "small") {
  file.copy(file.path(here, "small.Rmd"), ".", overwrite = TRUE)
  rmarkdown::render("small.Rmd", quiet = TRUE)
} else if (args[1] == "cox") {
  d <- read()
  fit <- rms::cph(reformulate(setdiff(names(d), c("y", "time")), "survival::Surv(time, y)"), d, x = TRUE, y = TRUE)
  answer(bootstrap = validate_on_two_cores(fit, 500)[["Dxy"]] / 2 + 0.5)
} else if (args[1] == "imputed") {
  # As heldout: 20 imputations for the final fit and 5 in a fold, whose held-out rows are imputed by regression.
  d <- read(); fold <- deal_folds(d$y, 10, 1)[[1]]; x <- as.matrix(d[-1])
  held_out <- mclapply(0:10, mc.cores = 2, mc.preschedule = FALSE, function(k) {
    imputed <- mice::mice(d[fold != k, ], m = if (k) 5 else 20, seed = 1, printFlag = FALSE)
    beta <- mice::pool(lapply(mice::complete(imputed, "all"), function(own) glm(y ~ ., binomial, own)))$pooled$estimate
    centred <- scale(x, colMeans(x[fold != k, ], na.rm = TRUE), FALSE); centred[is.na(centred)] <- 0
    for (j in which(colSums(is.na(x)) > 0)) {
      gaps <- is.na(x[, j]); known <- !gaps & fold != k
      x[gaps, j] <- cbind(1, centred[gaps, -j]) %*% lm.fit(cbind(1, centred[known, -j]), x[known, j])$coefficients
    }
    c(cbind(1, x) %*% beta)[fold == k]
  })
  answer(cv = pROC::auc(d$y, unsplit(held_out[-1], fold), direction = "<", quiet = TRUE))
} else if (args[1] == "bootstrap") {
  d <- read()
  fit <- rms::lrm(reformulate(setdiff(names(d), "y"), "y"), d, x = TRUE, y = TRUE)
  answer(bootstrap = validate_on_two_cores(fit, 500)[["Dxy"]] / 2 + 0.5)
} else {
  suppressMessages(library(glmnet))
  d <- read()
  x <- as.matrix(d[!names(d) %in% c("y", "time")])
  y <- if (is.null(d$time)) d$y else survival::Surv(d$time, d$y)
  folds <- deal_folds(d$y, 10, as.integer(args[3]))
  tuned <- function(rows) cv.glmnet(x[rows, ], y[rows], family = if (is.null(d$time)) "binomial" else "cox",
                                    alpha = as.numeric(args[2]), cox.ties = "efron")
  jobs <- expand.grid(k = 1:10, r = seq_along(folds))
  held_out <- mclapply(0:nrow(jobs), mc.cores = 2, function(i) {
    set.seed(i)
    if (i == 0) return(length(tuned(TRUE)$lambda))
    held <- folds[[jobs$r[i]]] == jobs$k[i]
    predict(tuned(!held), x[held, ], s = "lambda.min")
  })
  areas <- sapply(seq_along(folds), function(r) {
    lp <- unsplit(lapply(held_out[-1][jobs$r == r], as.numeric), folds[[r]])
    if (is.null(d$time)) pROC::auc(y, lp, direction = "<", quiet = TRUE)
    else survival::concordance(y ~ lp, reverse = TRUE)$concordance
  })
  answer(cv = mean(areas), path = held_out[[1]])
}
