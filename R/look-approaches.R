#' One model under each way of handling the gaps
#'
#' Fits a regression in all the usual ways, to set them side by side:
#'
#' | Approach | What it does |
#' |---|---|
#' | complete cases | Drops every row with a gap in the model's columns. |
#' | pairwise deletion | Uses each covariance's own rows, and the fewest of those for the SEs. |
#' | mean | Fills each gap with its column's mean. |
#' | regression | Fills it with its prediction from the model's other columns. |
#' | stochastic | Adds a random residual to that, once. |
#' | last value | Carries each wave's value forward, and drops the rows that still have gaps. |
#' | direct likelihood | [ml_regression()] |
#' | multiple imputation | [impute()] on all columns, and [pool_glm()]. |
#'
#' Only the last two are valid in general where data are missing at random. The three single
#' imputations work on the model's numbers and indicators, and their SEs take the filled values
#' for observed. Pairwise deletion and direct likelihood are for linear models, and the last value
#' needs [waves()] among the rules. An approach that fails is left out, with the reason.
#'
#' @inheritParams pool_glm
#' @inheritParams impute
#' @param ... [Rules][rules] for the multiple imputation; and your own results of [impute()] or
#'   [as_imputed()], by name, which are then shown too.
#' @param full The data before any were deleted, if you have them.
#' @returns A data frame with a row for each `approach` and `term`, in broom's columns, with
#'   95% intervals and the rows used, `nobs`.
#' @seealso [plots], [make_missing()]
#' @examples
#' logged <- impute(airquality, by_normal(Ozone ~ ., transform = log), seed = 1)
#' compared <- compare_approaches(airquality, Temp ~ Ozone + Solar.R, logged = logged, seed = 1)
#' compared
#' plot(compared)
#' @export
compare_approaches <- function(
  data,
  formula,
  ...,
  family = stats::gaussian,
  full = NULL,
  m = 20,
  seed = NULL,
  threads = NULL
) {
  data <- check_data(data)
  family <- check_family(family)
  formula <- stats::formula(stats::terms(check_formula(formula, TRUE, "y ~ x"), data = data))
  given <- split_approaches(rlang::list2(...))
  seed <- some_seed(seed)
  imp <- impute(data, given$rules, m = m, seed = seed, threads = threads)
  pooled <- function(imp) function() pooled_rows(pool_glm(imp, formula, family, threads = threads))
  ways <- simple_approaches(data, formula, family, seed, full, only_rule(given$rules, "waves"))
  gather_approaches(c(ways, lapply(c(list("multiple imputation" = imp), given$own), pooled)))
}

# A function for each approach's rows.
simple_approaches <- function(data, formula, family, seed, full = NULL, waves = NULL) {
  columns <- model_columns(formula, data, family)
  plain <- function(data) function() plain_rows(model_columns(formula, data, family), family)
  single <- function(rule) function() plain_rows(filled_once(columns, rule, seed), family)
  linear <- family$family == "gaussian"
  ways <- list(
    "full data" = if (!is.null(full)) plain(check_data(full, "full")),
    "complete cases" = function() plain_rows(columns, family),
    "pairwise deletion" = if (linear) function() pairwise_rows(columns),
    mean = single(by_mean(. ~ 1)),
    regression = single(by_mean(. ~ .)),
    stochastic = single(by_mean(. ~ ., noise = TRUE)),
    "last value" = if (!is.null(waves)) plain(carried_forward(data, waves)),
    "direct likelihood" = if (linear) function() pooled_rows(ml_regression(formula, data))
  )
  Filter(length, ways)
}

split_approaches <- function(given) {
  own <- vapply(given, inherits, NA, "lacuna_mids")
  names <- rlang::names2(given)
  if (any(nzchar(names[!own]))) {
    refuse_arguments(names[!own], names(formals(compare_approaches)))
  }
  names <- ifelse(nzchar(names[own]), names[own], paste("yours", seq_len(sum(own))))
  list(rules = as_rules(given[!own]), own = rlang::set_names(given[own], names))
}

gather_approaches <- function(ways) {
  results <- lapply(ways, function(way) tryCatch(way(), lacuna_error = identity))
  names(results) <- make.unique(names(results), " ")
  failed <- vapply(results, inherits, NA, "error")
  if (all(failed)) {
    stop(results[["multiple imputation"]])
  }
  table <- vctrs::vec_rbind(!!!results[!failed], .names_to = "approach")
  structure(
    table,
    failed = vapply(results[failed], reason_words, ""),
    class = c("lacuna_approaches", "data.frame")
  )
}

pooled_rows <- function(fit) new_table(!!!tidy(fit, conf.int = TRUE), nobs = as.double(nobs(fit)))

# The outcome and then the design, with gaps.
model_columns <- function(formula, data, family) {
  frame <- open_frame(formula, data)
  check_intercept(frame)
  if (NCOL(frame[[1]]) > 1) {
    refuse("formula", "The outcome {.var {names(frame)[1]}} must be one column.")
  }
  c(list(outcome = frame_outcome(frame, family)[[1]]), frame_design(frame))
}

filled_once <- function(columns, rule, seed) {
  data <- plain_frame(rlang::set_names(columns[-2], paste0("v", seq_along(columns)[-2])))
  columns[-2] <- complete(impute(data, rule, m = 1, maxit = 10, seed = seed, threads = 1))
  columns
}

# On the complete rows. A filled outcome is brought within the family's range.
plain_rows <- function(columns, family) {
  rows <- stats::complete.cases(plain_frame(columns))
  x <- do.call(cbind, columns[-1])[rows, , drop = FALSE]
  if (nrow(x) <= ncol(x)) {
    refuse("rows", "There are only {nrow(x)} complete row{?s}.")
  }
  limits <- outcome_limits(family)
  y <- pmin(pmax(columns[[1]][rows], limits[1]), limits[2])
  fit <- fit_matrix(x, y, family$link)
  if (!is.null(fit$flaw)) {
    refuse("rows", "Its rows do not determine {.var {colnames(x)[fit$column]}}.")
  }
  df <- if (family$family %in% c("binomial", "poisson")) Inf else nrow(x) - ncol(x)
  variances <- diag(matrix(fit$covariance, ncol(x))) * if (is.finite(df)) fit$squares / df else 1
  coefficient_rows(rlang::set_names(fit$coefficients, colnames(x)), variances, df, nrow(x))
}

coefficient_rows <- function(estimates, variances, df, rows) {
  tests <- t_tests(unname(estimates), unname(variances), as.double(df), 0.95)
  new_table(term = names(estimates), !!!tests, nobs = as.double(rows))
}

pairwise_rows <- function(columns) {
  z <- do.call(cbind, columns[-2])
  rows <- min(crossprod(!is.na(z)))
  spread <- stats::cov(z, use = "pairwise")
  order <- c(seq_len(ncol(z))[-1], 1)
  root <- tryCatch(chol(spread[order, order]), error = function(error) NULL)
  df <- rows - ncol(z)
  if (is.null(root) || df < 1 || ncol(z) == 1) {
    refuse("rows", "The pairwise covariances are too few, or contradict each other.")
  }
  inverse <- chol2inv(root, ncol(z) - 1)
  slopes <- drop(inverse %*% spread[-1, 1])
  means <- colMeans(z, na.rm = TRUE)
  forms <- c(1 / rows, numeric(length(slopes))) +
    c(means[-1] %*% inverse %*% means[-1], diag(inverse)) / (rows - 1)
  estimates <- rlang::set_names(c(means[1] - sum(slopes * means[-1]), slopes), names(columns)[-1])
  coefficient_rows(estimates, forms * root[ncol(z), ncol(z)]^2 * (rows - 1) / df, df, rows)
}

# A measure is known by its name without the wave, or else by its place within each wave.
carried_forward <- function(data, rule) {
  columns <- named_columns(data)
  wave <- wave_numbers(rule, columns)
  measure <- sub(rule$pattern, "", names(columns))
  for (picked in lapply(rule$waves, pick_columns, columns, rule$label)) {
    measure[picked] <- seq_along(picked)
  }
  for (series in split(order(wave, na.last = NA), measure[order(wave, na.last = NA)])) {
    for (k in seq_along(series)[-1]) {
      gaps <- missing_rows(columns[[series[k]]])
      gaps <- setdiff(gaps, missing_rows(columns[[series[k - 1]]]))
      earlier <- take_rows(columns[[series[k - 1]]], gaps)
      both <- append_column(
        columns[[series[k]]],
        earlier,
        names(columns)[series[k - 1]],
        "one wave",
        "the next"
      )
      columns[[series[k]]] <- take_rows(
        both,
        replace(seq_len(nrow(data)), gaps, nrow(data) + seq_along(gaps))
      )
    }
  }
  plain_frame(columns)
}

#' @export
print.lacuna_approaches <- function(x, digits = 3, ...) {
  if (!all(c("approach", "term", "estimate", "std.error", "nobs") %in% names(x))) {
    return(NextMethod())
  }
  labels <- list(unique(x$approach), unique(x$term))
  cells <- matrix("", length(labels[[1]]), length(labels[[2]]), dimnames = labels)
  cells[cbind(x$approach, x$term)] <-
    sprintf("%s (%s)", significant(x$estimate, digits), significant(x$std.error, digits))
  writeLines("Estimates (standard errors)\n")
  print(cbind(rows = count_of(x$nobs[!duplicated(x$approach)]), cells), quote = FALSE, right = TRUE)
  failed <- attr(x, "failed")
  notes <- sprintf("Left out, %s: %s", names(failed), failed)
  writeLines(c(if (length(notes)) "", strwrap(notes, cli::console_width(), exdent = 2)))
  invisible(x)
}
