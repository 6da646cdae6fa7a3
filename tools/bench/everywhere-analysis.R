# Looking, checking, pooling and weighting on awkward shapes, on one thread. A cell has the seconds
# of CPU, the most megabytes that R's heap gained, and how many times faster it is than any peer.
# A pattern after the script's name picks shapes.

source("tools/bench/timing.R")

mixed <- function(n) make_workload(n, 6, 2, 1, 1, 0.15)
lose_waves <- function(data, waves = 5) {
  wave <- c(0, rep_len(seq_len(waves), ncol(data) - 1))
  for (k in seq_len(waves)) {
    data[runif(nrow(data)) < 0.1 * k, wave == k] <- NA
  }
  data
}
shapes <- alist(
  `200 levels` = list(transform(mixed(5000), site = factor(sample(200, 5000, TRUE)))),
  `70% missing` = list(make_workload(3000, 12, 2, 1, 1, 0.7)),
  `waves missing` = list(lose_waves(make_workload(5000, 30, 1, 0, 0, 0.02))),
  `100 groups` = list(transform(mixed(10000), site = factor(rep(1:100, 100))), groups = "site"),
  `m = 500` = list(mixed(500), m = 500),
  `1,000 columns` = list(make_workload(1500, 999, 1, 0, 0, 0.05), m = 3),
  `100,000 rows` = list(mixed(1e5), m = 3)
)

# What the tasks read. Few predictors keep the imputing, which is timed elsewhere, short.
prepare <- function(data, m = 5, groups = NULL) {
  rule <- by_pmm(where(anyNA) ~ x1 + x2 + x3)
  imp <- impute(data, rule, m = m, maxit = 6, groups = !!groups, seed = 1, threads = 1)
  full <- stats::reformulate(setdiff(names(data), "x2"), "x2")
  some <- stats::reformulate(utils::head(labels(stats::terms(full)), 30), "x2")
  rows <- transform(complete(imp), x2 = data$x2)
  long <- data.frame(id = rep(seq_len(nrow(data)), 4), time = rep(1:4, each = nrow(data)))
  long[c("x1", "y")] <- list(data$x1, unlist(data[paste0("x", c(1, 2, 4, 5))], use.names = FALSE))
  pooled <- pool_glm(imp, full, threads = 1)
  plain <- structure(unclass(imp), class = "mids")
  by <- if (is.null(data$site)) "b1" else "site"
  times <- data.frame(t = exp(data$x1), ended = rbinom(nrow(data), 1, 0.6))
  mget(c("data", "times", "imp", "plain", "full", "some", "rows", "long", "pooled", "by"))
}

shown <- function(result) utils::capture.output(print(result))
drawn <- function(result) print(plot(result))
grDevices::pdf(NULL)
drawn(missing_summary(airquality))

by_mice <- function(plain, formula) rlang::inject(with(plain, lm(!!str2lang(deparse1(formula)))))
by_sandwich <- function(rows, formula) {
  rows$w <- 1 / fitted(glm(stats::update(formula, !is.na(.) ~ .), binomial, rows))
  sandwich::sandwich(do.call(glm, list(formula, data = rows, weights = quote(w))))
}
by_dropout <- function(long) {
  w <- dropout_weights(long, y ~ factor(time) + previous(y), "id", "time", intermittent = "cut")
  weighted_gee(y ~ time + x1, long, "id", "time", w, corstr = "exchangeable")
}

# Each is a task, and perhaps a peer's way to do it.
tasks <- list(
  missing_summary = alist(shown(missing_summary(data))),
  missing_patterns = alist(shown(missing_patterns(data)), mice::md.pattern(data, plot = FALSE)),
  missing_predictors = alist(shown(missing_predictors(data)), mice::quickpred(data)),
  make_missing = alist(make_missing(data, by = "x1", seed = 1)),
  `little_test, up to 250 columns` = alist(little_test(data[seq_len(min(ncol(data), 250))])),
  ml_regression = alist(ml_regression(x2 ~ x1 + x3 + b1, data, ~ x4 + x5)),
  compare_approaches = alist(compare_approaches(data[1:4], x2 ~ ., m = 2, seed = 1, threads = 1)),
  imputation_plan = alist(shown(imputation_plan(data))),
  nelson_aalen = alist(nelson_aalen(times$t, times$ended), mice::nelsonaalen(times, t, ended)),
  `events, tidy, glance` = alist(list(shown(events(imp)), tidy(pooled), glance(pooled))),
  `variance_table, how_many_imputations, pool_scalar` = alist(list(
    variance_table(pooled),
    how_many_imputations(pooled),
    pool_scalar(pooled$estimates[1, ], pooled$covariances[1, ])
  )),
  diagnose = alist(shown(diagnose(data))),
  convergence = alist(shown(convergence(imp))),
  `plot(imp)` = alist(drawn(imp)),
  compare_imputed = alist(shown(compare_imputed(imp))),
  overimpute = alist(overimpute(imp, "x2", m = 2, threads = 1)),
  imputation_report = alist(imputation_report(imp, tempfile(), x2 ~ x1 + x3, overimpute = FALSE)),
  pool_glm = alist(shown(pool_glm(imp, full, threads = 1)), mice::pool(by_mice(plain, full))),
  anova = alist(anova(pooled)),
  `pool_test(method = "lrt")` = alist(pool_test(pooled, ~ x3 + x4, method = "lrt")),
  pool_transform = alist(pool_transform(pooled, ratio = x3 / x4)),
  mc_error = alist(mc_error(pooled)),
  predict = alist(predict(pooled)),
  `pool_describe(by)` = alist(shown(pool_describe(imp, by = !!by))),
  `response_weights, weighted_glm` = alist(
    weighted_glm(some, rows, response_weights(rows, some)),
    by_sandwich(rows, some)
  ),
  `dropout_weights, weighted_gee` = alist(by_dropout(long)),
  impute_intermittent = alist(impute_intermittent(long, y ~ x1, id, time, m = 2, threads = 1))
)

cpu <- function(code, given) sum(system.time(eval(code, given), gcFirst = FALSE)[1:2])

cell <- function(task, given) {
  force(given)
  before <- sum(gc(reset = TRUE, full = FALSE)[, 2])
  ours <- cpu(task[[1]], given)
  heap <- gc(full = FALSE)
  ours <- if (ours < 0.05) mean(replicate(5, cpu(task[[1]], given))) else ours
  # On the widest shape the peers take longer than all the rest.
  peer <- length(task) > 1 && ncol(given$data) < 1000
  ratio <- if (peer) signif(cpu(task[[2]], given) / max(ours, 0.001), 2)
  times <- if (peer) sprintf(", **%g**", ratio) else ""
  words <- sprintf("%g s, %.0f MB%s", signif(ours, 2), sum(heap[, ncol(heap)]) - before, times)
  data.frame(words, seconds = ours, ratio = ratio %||% Inf)
}

invisible(lapply(c("sandwich", "survival", "broom", "dplyr"), loadNamespace))
picked <- shapes[grepl(c(commandArgs(TRUE), "")[1], names(shapes))]
cells <- lapply(picked, function(shape) {
  do.call(rbind, lapply(tasks, cell, do.call(prepare, eval(shape))))
})
part <- function(name) do.call(cbind, lapply(cells, `[[`, name))
worst_first <- order(apply(part("ratio"), 1, min), -apply(part("seconds"), 1, max))
line <- function(words) paste("|", paste(words, collapse = " | "), "|")
writeLines(c(
  line(c("function", names(picked))),
  paste0("|---|", strrep("--:|", length(picked))),
  apply(cbind(sprintf("`%s`", names(tasks)), part("words")), 1, line)[worst_first]
))
