#' A baseline table from imputed data
#'
#' Pools means, SDs, proportions and correlations, overall or by group.
#'
#' Means are pooled as they are, SDs as logarithms with a variance that allows for the
#' kurtosis, and correlations by Fisher's z. Proportions are averaged, so that they add to
#' one, and have Wilson's interval at the effective sample size, which stays within 0 and 1.
#'
#' Factors, text, logicals, labelled codes and two-valued numbers get proportions. Cells
#' that are still missing are left out.
#'
#' @inheritParams pool_glm
#' @param ... Columns, picked as [tidyselect][tidyselect::language] does. By default, all
#'   but identifiers, dates and lists.
#' @param by Columns that define groups, as in `~arm`. They may be imputed.
#' @param correlations Whether to give those among the numeric columns.
#' @param conf.level The intervals' coverage.
#' @returns A data frame with the columns `group`; `term`; `level`, which for a correlation
#'   is the other column; `measure`, one of `"mean"`, `"sd"`, `"proportion"` and
#'   `"correlation"`; the mean number of rows, `n`; `estimate`, `std.error`, `conf.low`,
#'   `conf.high` and `fmi`. It prints as a table for a paper.
#' @examples
#' imp <- impute(transform(airquality, hot = Temp > 80), seed = 1)
#' pool_describe(imp, Ozone, Solar.R, Wind, by = ~hot)
#' as.data.frame(pool_describe(imp, Ozone, hot))
#' @export
pool_describe <- function(
  imp,
  ...,
  by = NULL,
  correlations = TRUE,
  conf.level = 0.95 # nolint: object_name_linter.
) {
  check_imputed(imp)
  check_poolable(imp$m)
  source <- column_source(imp)
  by <- match(group_names(rlang::enquo(by), imp$data), names(source$columns))
  described <- described_columns(source, rlang::enquos(...), by)
  groups <- lapply(by, describable, source, categorical = TRUE)
  labels <- if (length(by)) {
    do.call(paste, c(expand.grid(lapply(groups, `[[`, "labels")), sep = ", "))
  } else {
    "all"
  }
  each <- lapply(seq_len(imp$m), describe_imputation, groups, described, check_flag(correlations))
  pool_group <- function(k) {
    new_table(group = labels[k], !!!pool_measures(lapply(each, `[[`, k), check_level(conf.level)))
  }
  table <- bind_tables(lapply(seq_along(labels), pool_group))
  table <- vctrs::vec_slice(table, table$group %in% table$group[table$n > 0])
  structure(table, class = c("lacuna_description", "data.frame"))
}

# A table for each combination of the groups, the first varying fastest.
describe_imputation <- function(number, groups, described, correlations) {
  values <- lapply(described, function(x) x$values(number))
  codes <- lapply(groups, function(x) factor(x$values(number), seq_along(x$labels)))
  rows <- split(seq_along(values[[1]]), if (length(groups)) interaction(codes) else 1)
  lapply(rows, function(rows) describe_rows(lapply(values, `[`, rows), described, correlations))
}

described_columns <- function(source, picks, by) {
  if (any(nzchar(names(picks)))) {
    refuse_arguments(names(picks), names(formals(pool_describe)))
  }
  columns <- source$columns
  chosen <- pick_columns(rlang::quo(c(!!!picks)), columns, "pool_describe()", length(picks) == 0)
  plain <- function(x) {
    !column_kind(x) %in% c("matrix", "other") && !inherits(x, c("Date", "POSIXct"))
  }
  odd <- !vapply(columns[chosen], plain, NA)
  if (any(odd)) {
    refuse(
      "argument",
      "{.var {names(columns)[chosen[odd]]}} must be made numbers or categories first."
    )
  }
  if (length(chosen)) {
    return(lapply(chosen, describable, source))
  }
  all <- lapply(setdiff(which(vapply(columns, plain, NA)), by), describable, source)
  all <- Filter(function(x) !x$identifier, all)
  if (length(all)) all else refuse("argument", "There is no column to describe.")
}

# A column's `labels` if it has categories, and a function for its `values` in one
# imputation: numbers, or places among the labels.
describable <- function(j, source, categorical = NA) {
  column <- source_column(source, j, 1)
  cells <- unlist(lapply(source$x$imp[[j]], bare), use.names = FALSE)
  all <- dress(c(bare(column), cells), column)
  codec <- learn_codec(all, missing_rows(all), categorical)
  numbers <- function(column) encode(column, codec, missing_rows(column))[[1]]
  name <- names(source$columns)[j]
  list(
    name = name,
    labels = shown_labels(column, codec),
    identifier = is_identifier(list(
      name = name,
      role = "observed",
      codec = codec,
      numbers = list(numbers(column))
    )),
    values = function(number) {
      values <- numbers(source_column(source, j, number))
      if (is.null(codec$classes)) values else match(values, codec$classes)
    }
  )
}

# One group's measures in one imputation, each on the scale that it is pooled on.
describe_rows <- function(values, described, correlations) {
  numeric <- vapply(described, function(x) is.null(x$labels), NA)
  own <- Map(
    function(x, column) {
      x <- x[!is.na(x)]
      if (is.null(column$labels)) moment_rows(x, column$name) else proportion_rows(x, column)
    },
    values,
    described
  )
  pairs <- if (correlations && sum(numeric) > 1) {
    correlation_rows(do.call(cbind, values[numeric]), variable_names(described[numeric]))
  }
  bind_tables(c(own, list(pairs)))
}

measure_rows <- function(term, level, measure, n, estimate, variance) {
  new_table(
    term = term,
    level = level,
    measure = measure,
    n = as.double(n),
    estimate = estimate,
    variance = variance
  )
}

moment_rows <- function(x, name) {
  n <- length(x)
  variance <- if (n > 1) stats::var(x) else NA
  kurtosis <- mean((x - mean(x))^4) / mean((x - mean(x))^2)^2
  variances <- c(variance / n, (kurtosis - (n - 3) / (n - 1)) / (4 * n))
  measure_rows(name, NA_character_, c("mean", "sd"), n, c(mean(x), log(variance) / 2), variances)
}

proportion_rows <- function(x, column) {
  shares <- tabulate(x, length(column$labels)) / length(x)
  measure_rows(
    column$name,
    column$labels,
    "proportion",
    length(x),
    shares,
    shares * (1 - shares) / length(x)
  )
}

correlation_rows <- function(x, names) {
  pairs <- which(lower.tri(diag(ncol(x))), arr.ind = TRUE)
  n <- if (anyNA(x)) crossprod(!is.na(x))[pairs] else nrow(x)
  use <- if (anyNA(x)) "pairwise" else "everything"
  r <- if (nrow(x) > 1) suppressWarnings(stats::cor(x, use = use))[pairs] else NA_real_
  z <- atanh(pmin(pmax(r, 1e-15 - 1), 1 - 1e-15))
  measure_rows(
    names[pairs[, 2]],
    names[pairs[, 1]],
    "correlation",
    n,
    z,
    ifelse(n > 3, 1 / (n - 3), NA)
  )
}

pool_measures <- function(tables, level) {
  across <- function(name) do.call(cbind, lapply(tables, `[[`, name))
  measure <- tables[[1]]$measure
  n <- rowMeans(across("n"))
  each <- pool_terms(
    across("estimate"),
    across("variance"),
    ifelse(measure == "mean", pmax(n - 1, 1), Inf)
  )
  table <- t_tests(each$estimate, each$total, each$df, level)[c(
    "estimate",
    "std.error",
    "conf.low",
    "conf.high"
  )]
  scales <- list(
    sd = list(linkinv = exp, mu.eta = exp),
    correlation = list(linkinv = tanh, mu.eta = function(z) 1 - tanh(z)^2)
  )
  for (name in names(scales)) {
    table[measure == name, ] <- on_response_scale(table[measure == name, ], scales[[name]])
  }
  # An SD of zero has no logarithm.
  flat <- which(measure == "sd" & is.na(table$estimate))
  table$estimate[flat] <- rowMeans(exp(across("estimate")))[flat]
  shares <- measure == "proportion"
  table[shares, c("conf.low", "conf.high")] <- wilson_limits(each[shares, ], n[shares], level)
  new_table(!!!tables[[1]][c("term", "level", "measure")], n = n, !!!table, fmi = each$fmi)
}

# Lott and Reiter (2020).
wilson_limits <- function(each, n, level) {
  share <- each$estimate
  pull <- stats::qt((1 + level) / 2, each$df)^2 *
    ifelse(each$total > 0, each$total / (share * (1 - share)), 1 / n)
  margin <- sqrt(pull * share * (1 - share) + pull^2 / 4)
  list(
    pmax(share + pull / 2 - margin, 0) / (1 + pull),
    pmin((share + pull / 2 + margin) / (1 + pull), 1)
  )
}
