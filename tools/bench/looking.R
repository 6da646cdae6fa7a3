# Summaries, checks and plots of a million rows, beside mice where it has the like.

source("tools/bench/timing.R")

tall <- workload("tall")
imp <- impute(tall, m = 5, seed = 1)
drawn <- function(result, ...) {
  grDevices::png(tempfile())
  on.exit(grDevices::dev.off())
  print(plot(result, ...))
}
patterns <- seconds(mice::md.pattern(tall, plot = FALSE))
tasks <- alist(
  missing_summary(tall),
  missing_patterns(tall),
  missing_predictors(tall),
  little_test(tall),
  em_normal(tall),
  ml_regression(x2 ~ ., tall),
  make_missing(tall, by = ~x1),
  convergence(imp),
  compare_imputed(imp),
  drawn(compare_imputed(imp, x2, x3), "scatter"),
  drawn(missing_patterns(tall))
)
writeLines(c("| task | s | times `mice::md.pattern()` |", "|---|--:|--:|"))
for (k in seq_along(tasks)) {
  time <- typical(function() eval(tasks[[k]]))
  cat(sprintf(
    "| `%s` | %.2g | %s |\n",
    deparse(tasks[[k]]),
    time,
    if (k <= 2) round(patterns / time) else ""
  ))
}
