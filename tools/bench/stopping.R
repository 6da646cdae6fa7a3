# How many iterations a default run takes, and what it then finds of a slow association.

source("tools/bench/timing.R")

easy <- list(
  small = list(200, "small"),
  "small, 50 rows, 30% missing" = list(200, "small", n = 50, rate = 0.3),
  "numeric, 1,000 x 10, 40% missing" = list(100, "numeric", n = 1000, numeric = 10, rate = 0.4),
  "mixed, 1,000 rows" = list(40, "mixed", n = 1000),
  "wide, 1,000 x 100, 20% missing" = list(20, "wide", n = 1000, numeric = 100, rate = 0.2),
  wide = list(5, "wide")
)
writeLines(c("| shape | data sets | stop at 10 | by 20 |", "|---|--:|--:|--:|"))
for (name in names(easy)) {
  one <- function(seed) {
    impute(do.call(workload, c(easy[[name]][-1], seed = seed)), m = 1, seed = seed)$iteration
  }
  taken <- vapply(seq_len(easy[[name]][[1]]), one, 0L)
  cat(sprintf("| %s | %d | %d | %d |\n", name, length(taken), sum(taken == 10), sum(taken <= 20)))
}

slow <- function(seed) {
  set.seed(seed)
  root <- chol(matrix(c(1, 0.9, 0.9, 0.9, 1, 0.7, 0.9, 0.7, 1), 3))
  data <- as.data.frame(matrix(rnorm(30000), 10000) %*% root)
  data$V2[251:5125] <- data$V3[5126:10000] <- NA
  found <- function(imp) mean(vapply(complete(imp, "all"), function(d) cor(d$V2, d$V3), 0))
  imp <- impute(data, seed = seed)
  c(imp$iteration, found(imp), found(impute(data, maxit = 10, seed = seed)))
}
found <- vapply(1:20, slow, numeric(3))
writeLines(c(
  "",
  "Two columns are correlated 0.7, and observed together in 250 of 10,000 rows. On 20 data sets,",
  sprintf(
    "default runs take %d to %d iterations and find %.3f on average.",
    min(found[1, ]),
    max(found[1, ]),
    mean(found[2, ])
  ),
  sprintf("Ten iterations find %.3f.", mean(found[3, ]))
))
