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
  by <- match(group_names(rlang::enquo(by), imp$data, "by"), names(source$columns))
  picked <- picked_or_all(rlang::enquos(...), imp$data)
  described <- if (...length()) picked_columns(source, picked) else usual_columns(source, by)
  groups <- lapply(by, coded_column, source, categorical = TRUE)
  labels <- if (length(by)) {
    do.call(paste, c(expand.grid(lapply(groups, `[[`, "labels")), sep = ", "))
  } else {
    "all"
  }
  pairs <- correlated_pairs(described, check_flag(correlations))
  measures <- measure_names(described, pairs)
  each <- lapply(seq_len(imp$m), describe_imputation, groups, described, pairs)
  table <- new_table(
    group = rep(labels, each = nrow(measures)),
    !!!pool_measures(vctrs::vec_rep(measures, length(labels)), each, check_level(conf.level))
  )
  table <- vctrs::vec_slice(table, table$group %in% table$group[table$n > 0])
  structure(table, class = c("lacuna_description", "data.frame"))
}

is_describable <- function(x) is_flat(x) && !inherits(x, c("Date", "POSIXct"))

picked_columns <- function(source, picked) {
  odd <- names(Filter(Negate(is_describable), source$columns[picked]))
  if (length(odd)) {
    refuse("argument", "{.var {odd}} must be made numbers or categories first.")
  }
  lapply(picked, coded_column, source)
}

usual_columns <- function(source, by) {
  identifies <- function(x) {
    values <- completed_values(x, 1)
    numbers <- if (is.null(x$labels)) values else x$codec$classes[values]
    is_identifier(list(name = x$name, role = "observed", codec = x$codec, numbers = list(numbers)))
  }
  plain <- setdiff(which(vapply(source$columns, is_describable, NA)), by)
  all <- Filter(Negate(identifies), lapply(plain, coded_column, source))
  if (length(all)) all else refuse("argument", "There is no column to describe.")
}

pool_measures <- function(measures, imputations, level) {
  across <- function(name) do.call(cbind, lapply(imputations, function(x) c(x[[name]])))
  measure <- measures$measure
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
  new_table(!!!measures, n = n, !!!table, fmi = each$fmi)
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
