# Reference-based imputation beside fits of its model by nlme, and grids beside single runs.

source("tools/bench/timing.R")

trial <- function(patients, visits, seed) {
  set.seed(seed)
  data <- data.frame(id = rep(seq_len(patients), each = visits), visit = factor(seq_len(visits)))
  data[c("arm", "sex", "base")] <- list(data$id %% 2, data$id %% 3 == 0, rnorm(patients)[data$id])
  data$y <- data$base -
    0.2 * data$arm * as.integer(data$visit) +
    rnorm(patients)[data$id] +
    rnorm(nrow(data))
  data[
    stats::ave(runif(nrow(data)) < 0.35 / visits & data$visit != 1, data$id, FUN = cumsum) == 0,
  ]
}

writeLines(c(
  "| patients x visits | `gls()`, s | m = 1,000, analysed and pooled, s | in fits | most |",
  "|---|--:|--:|--:|--:|"
))
for (size in list(c(172, 4), c(600, 6))) {
  data <- trial(size[1], size[2], 1)
  model <- y ~ sex + base * visit + arm * visit
  correlation <- nlme::corSymm(form = ~ as.integer(visit) | id)
  theirs <- typical(function() {
    nlme::gls(model, data, correlation, nlme::varIdent(form = ~ 1 | visit))
  })
  ours <- typical(function() {
    rule <- by_reference(model, id = id, time = visit, arm = arm, reference = 0)
    imp <- impute(data, rule, m = 1000, seed = 1, threads = 1)
    pool(with(imp, lm(y ~ arm + base + sex, subset = visit == size[2])))
  })
  cat(sprintf(
    "| %d x %d | %.2g | %.2g | %.1f | 20 |\n",
    size[1],
    size[2],
    theirs,
    ours,
    ours / theirs
  ))
}

mixed <- workload("mixed", n = 3000, numeric = 6, binary = 2, nominal = 1, ordered = 1, seed = 2)
outcome_only <- transform(complete(impute(mixed, m = 1, seed = 1)), x2 = mixed$x2)
rule <- by_pmm(x2 ~ ., delta = d * (x1 > 50))
d <- 1
writeLines(c(
  "",
  "| 21 points, with gaps in | one run, s | the grid, s | in runs | most |",
  "|---|--:|--:|--:|--:|"
))
for (name in c("all columns", "the outcome alone")) {
  data <- if (name == "all columns") mixed else outcome_only
  one <- typical(function() {
    pool_glm(impute(data, rule, seed = 1, threads = 1), x2 ~ x1, threads = 1)
  })
  all <- typical(function() {
    tipping_point(data, x2 ~ x1, rule, grid = list(d = -10:10), seed = 1, threads = 1)
  })
  cat(sprintf("| %s | %.2g | %.2g | %.1f | 25 |\n", name, one, all, all / one))
}
