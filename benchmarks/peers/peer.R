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
answer <- function(...) writeLines(paste(names(c(...)), format(c(...), digits = 12)), "answer.txt")

if (args[1] == "small") {
  file.copy(file.path(here, "small.Rmd"), ".", overwrite = TRUE)
  rmarkdown::render("small.Rmd", quiet = TRUE)
} else if (args[1] == "bootstrap") {
  d <- data.table::fread("data.csv", data.table = FALSE)
  fit <- rms::lrm(reformulate(setdiff(names(d), "y"), "y"), d, x = TRUE, y = TRUE)
  answer(bootstrap = validate_on_two_cores(fit, 500)[["Dxy"]] / 2 + 0.5)
} else {
  suppressMessages(library(glmnet))
  d <- data.table::fread("data.csv", data.table = FALSE)
  x <- as.matrix(d[names(d) != "y"])
  folds <- deal_folds(d$y, 10, as.integer(args[3]))
  tuned <- function(rows) cv.glmnet(x[rows, ], d$y[rows], family = "binomial", alpha = as.numeric(args[2]))
  jobs <- expand.grid(k = 1:10, r = seq_along(folds))
  held_out <- mclapply(0:nrow(jobs), mc.cores = 2, function(i) {
    set.seed(i)
    if (i == 0) return(length(tuned(TRUE)$lambda))
    held <- folds[[jobs$r[i]]] == jobs$k[i]
    predict(tuned(!held), x[held, ], s = "lambda.min")
  })
  areas <- sapply(seq_along(folds), function(r) {
    lp <- unsplit(lapply(held_out[-1][jobs$r == r], as.numeric), folds[[r]])
    pROC::auc(d$y, lp, direction = "<", quiet = TRUE)
  })
  answer(cv = mean(areas), path = held_out[[1]])
}
