# Imputation on hard shapes, on one thread, beside a sweep of mice where that takes under a minute.
# Each case runs in a process of its own, for its peak memory.
#
#   Rscript tools/bench/everywhere.R [pattern]

source("tools/bench/timing.R")

with_factor <- function(data, levels, gaps = 0) {
  site <- factor(ceiling(rank(data$x1 + 20 * rnorm(nrow(data))) * levels / nrow(data)))
  cbind(data, site = replace(site, runif(nrow(data)) < gaps, NA))
}

whole_waves <- function() {
  data <- workload("numeric", n = 8000, numeric = 60, rate = 0.02)
  wave <- rep(1:6, each = 10)
  names(data) <- paste0(letters[1:10], wave)
  for (k in 2:6) {
    data[runif(8000) < 0.08 * k, wave == k] <- NA
  }
  data
}

# `call` has what impute() gets beside the data.
case <- function(make, call = list(m = 5, maxit = 5), peer = TRUE) mget(c("make", "call", "peer"))
numbers <- function(n, columns, rate = 0.15) {
  workload("numeric", n = n, numeric = columns, rate = rate)
}
cases <- list(
  "5,000 x 10, a predictor of 300 levels" = case(\() with_factor(numbers(5000, 10), 300)),
  "50,000 x 10, a predictor of 1,000 levels" = case(
    \() with_factor(numbers(5e4, 10), 1000),
    list(m = 1, maxit = 5),
    FALSE
  ),
  "5,000 x 10, gaps in 50 levels" = case(\() with_factor(numbers(5000, 10), 50, 0.2)),
  "20,000 x 10, gaps in 300 levels" = case(
    \() with_factor(numbers(2e4, 10), 300, 0.2),
    list(m = 1, maxit = 5),
    FALSE
  ),
  "300 x 12, 70% missing" = case(\() workload("small", n = 300, numeric = 10, rate = 0.7)),
  "10,000 x 30 mixed, 70% missing" = case(\() workload("mixed", rate = 0.7)),
  "8,000 x 60, whole waves missing" = case(whole_waves),
  "8,000 x 60, with `waves()`" = case(whole_waves, list(waves(), m = 5, maxit = 5), FALSE),
  "20,000 x 30 mixed, 100 groups" = case(
    \() cbind(workload("mixed", n = 2e4), g = 1:100),
    list(groups = ~g, m = 5, maxit = 5),
    FALSE
  ),
  "200 x 7, m = 500" = case(\() workload("small"), list(m = 500, maxit = 5)),
  "2,000 x 30 mixed, m = 500" = case(\() workload("mixed", n = 2000), list(m = 500, maxit = 1)),
  "3,000 x 1,000" = case(\() numbers(3000, 1000, 0.05), list(m = 1, maxit = 1), FALSE),
  "3,000 x 1,000, with `select_predictors()`" = case(
    \() numbers(3000, 1000, 0.05),
    list(select_predictors(most = 30), m = 5, maxit = 5),
    FALSE
  ),
  "10,000,000 x 6" = case(\() numbers(1e7, 6, 0.1), list(m = 1, maxit = 5), FALSE)
)

peak_gigabytes <- function() {
  as.double(gsub("[^0-9]", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE))) / 1e6
}

# Those of a dense linear step for each column, or for each category of a nominal one: the gaps'
# cross-product, its factor, and every row's prediction.
multiplications <- function(imp, groups) {
  widths <- vapply(imp$data, function(x) max(nlevels(x) - 1, 1), 0)
  p <- 1 + drop(imp$predictorMatrix %*% widths)
  sets <- ifelse(vapply(imp$data, is.ordered, NA), 1, widths) * (imp$nmis > 0)
  sum(sets * (imp$nmis * p^2 / 2 + groups * p^3 / 6 + nrow(imp$data) * p))
}

square <- matrix(rnorm(1e6), 1000)
per_multiplication <- typical(\() square %*% square) / 1e9

measure <- function(name) {
  case <- cases[[name]]
  data <- case$make()
  time <- seconds(imp <- rlang::inject(impute(data, !!!case$call, seed = 1, threads = 1)))
  sweep <- time / (case$call$m * case$call$maxit)
  peak <- peak_gigabytes()
  ratio <- if (case$peer) sprintf("%.0f", time_mice(data, nnet.MaxNWts = 1e5) / sweep) else ""
  distance <- sweep / (per_multiplication * multiplications(imp, length(imp$monitors)))
  row <- "| %s | %d | %.3g | %.2g | %.2f | %s | %g |"
  list(distance, sprintf(row, name, case$call$m, time, sweep, peak, ratio, signif(distance, 2)))
}

picked <- grep(c(commandArgs(TRUE), "")[1], names(cases), value = TRUE)
rows <- lapply(picked, function(name) parallel::mccollect(parallel::mcparallel(measure(name)))[[1]])
writeLines(c(
  "| shape | m | call, s | sweep, s | peak, GB | times mice | over the arithmetic |",
  "|---|--:|--:|--:|--:|--:|--:|",
  vapply(rows, `[[`, "", 2)[order(-vapply(rows, `[[`, 0, 1))]
))
