# Chains and fits on two worker processes, beside mice on the same workers and lacuna's own threads.

source("tools/bench/timing.R")
future::plan("multisession", workers = 2)

# What mice::futuremice() does, without starting its workers anew.
by_mice <- function(data, m, maxit) {
  share <- function(seed) {
    future::future(
      mice::mice(data, m / 2, maxit = maxit, seed = seed, printFlag = FALSE),
      seed = NULL
    )
  }
  do.call(mice::ibind, future::value(lapply(1:2, share)))
}

compare <- function(name, data, m, maxit = 5) {
  force(data)
  run <- function(...) typical(\() impute(data, m = m, maxit = maxit, seed = 1, ...))
  times <- c(seconds(by_mice(data, m, maxit)), run(future = TRUE), run(threads = 2))
  cat(sprintf(
    "| %s | %d | %.3g | %.2g | %.0f | %.2g |\n",
    name,
    m,
    times[1],
    times[2],
    times[1] / times[2],
    times[3]
  ))
}

invisible(list(by_mice(mice::nhanes, 2, 1), impute(airquality, future = TRUE)))
cat("| shape | m | mice on workers, s | lacuna on workers, s | times mice | on two threads, s |\n")
cat("|---|--:|--:|--:|--:|--:|\n")
compare("small", workload("small"), 40)
compare("mixed, 3,000 rows, 20% missing", workload("mixed", n = 3000, rate = 0.2), 2)
compare("numeric, 150,000 x 9", workload("numeric", n = 150000, numeric = 9), 2)
