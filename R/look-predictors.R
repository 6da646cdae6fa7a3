#' What predicts the gaps, and the values in them
#'
#' `missing_predictors()` relates each incomplete column, and whether it is missing, to every
#' other column, to show which auxiliary columns are worth including. One that predicts the
#' values makes imputations more precise. One that predicts the gaps as well removes bias.
#'
#' `little_test()` is Little's (1988) test that data are missing completely at random. It compares
#' each pattern's means with the estimates of [em_normal()], and assumes normality. No test can
#' tell whether data are missing at random.
#'
#' Correlations use the rows that hold both columns, if there are ten, among at most 20,000 that
#' are evenly spaced. A nominal column counts by its most telling category, and its p-value allows
#' for that choice by Bonferroni's rule. Identifiers, free text, constants and empty columns are
#' left out.
#'
#' @inheritParams missing_summary
#' @param ... Columns to predict, picked as [tidyselect][tidyselect::language] does. By default,
#'   all that have gaps.
#' @param min_cor The least correlation that counts, if it is also significant at 5%.
#' @returns `missing_predictors()` gives a data frame with a row for each `column` and
#'   `predictor`, the strongest first: its correlation with the observed `values` and with the
#'   `missingness`, the p-values `p.values` and `p.missingness`, the share of the gaps in which it
#'   is observed and so `usable`, and whether it is `useful`: related to the values, and usable in a
#'   tenth of the gaps. `little_test()` gives an `htest`.
#' @references Little RJA (1988). A test of missing completely at random for multivariate data
#'   with missing values. *Journal of the American Statistical Association* 83, 1198-1202.
#' @seealso [plots], and [select_predictors()] to choose predictors within a run.
#' @examples
#' missing_predictors(airquality)
#' little_test(airquality)
#' @order 1
#' @export
missing_predictors <- function(data, ..., min_cor = 0.1) {
  check_share(min_cor)
  data <- check_data(data)
  variables <- data_variables(data, can_relate)
  pool <- which(is.na(vapply(variables, `[[`, "", "unused")))
  targets <- intersect(
    match(picked_or_all(rlang::enquos(...), data), vapply(variables, `[[`, 0L, "sources")),
    pool[gap_counts(variables[pool]) > 0]
  )
  if (length(targets) == 0 || length(pool) < 2) {
    refuse(
      "data",
      "There is no column with gaps to predict, or no other column to predict it from."
    )
  }
  table <- predictor_table(variables, pool, targets)
  table$useful <- abs(table$values) >= min_cor & table$p.values < 0.05 & table$usable >= 0.1
  structure(table, min_cor = min_cor, class = c("lacuna_predictors", "data.frame"))
}

# Numbers that were read as text look like free text, but are to be refused.
can_relate <- function(variable) {
  usable <- is.na(variable$unused) && is.null(too_few_observed(variable))
  usable || !is.null(numbers_as_text(variable))
}

predictor_table <- function(variables, pool, targets) {
  relations <- pairwise_relations(variables, pool)
  places <- match(targets, pool)
  predictor <- rep(seq_along(pool), length(targets))
  target <- rep(places, each = length(pool))
  owner <- match(relations$owner, pool)
  tested <- function(r, pairs, across) {
    cells <- c(strongest_cells(r, owner, across)[, places])
    p <- correlation_p(r[cells], pairs[cells])
    tries <- tabulate(owner)[predictor] * tabulate(across)[target]
    list(r = r[cells], p = pmin(p * tries, 1))
  }
  values <- tested(relations$r, relations$pairs, owner)
  seen <- rep(diag(relations$pairs), length(pool))
  gaps <- tested(relations$with_gaps, seen, seq_along(pool))
  lost <- lapply(variables[pool], `[[`, "gaps")
  shared <- matrix(from_rust(.Call(wrap__count_shared_rows, lost)), length(pool))[, places]
  names <- variable_names(variables[pool])
  table <- new_table(
    column = names[target],
    predictor = names[predictor],
    values = values$r,
    p.values = values$p,
    missingness = gaps$r,
    p.missingness = gaps$p,
    usable = 1 - c(shared) / lengths(lost)[target]
  )
  rows <- order(match(target, places), -pmax(abs(values$r), abs(gaps$r)))
  vctrs::vec_slice(table, rows[predictor[rows] != target[rows]])
}

# For each pair of variables, the cell of `r` with their strongest correlation. `down` and `across`
# number the variables that its rows and columns belong to.
strongest_cells <- function(r, down, across) {
  by_owner <- function(cells, owner) {
    best <- cells[, !duplicated(owner), drop = FALSE]
    for (k in which(tabulate(owner) > 1)) {
      own <- cells[, owner == k, drop = FALSE]
      strengths <- matrix(abs(r[c(own)]), nrow(own))
      best[, k] <- own[cbind(seq_len(nrow(own)), max.col(strengths, "first"))]
    }
    t(best)
  }
  by_owner(by_owner(matrix(seq_along(r), nrow(r)), across), down)
}

correlation_p <- function(r, pairs) {
  df <- pmax(pairs - 2, 1)
  2 * stats::pt(-abs(r) * sqrt(df / pmax(1 - r^2, 1e-300)), df)
}

#' @export
print.lacuna_predictors <- function(x, most = 20, ...) {
  if (is.null(attr(x, "min_cor")) || ncol(x) < 8) {
    return(NextMethod())
  }
  columns <- utils::head(unique(x$column), most)
  own <- split(seq_len(nrow(x)), factor(x$column, columns))
  named <- function(rows, r, counts) {
    rows <- rows[which(counts[rows])]
    rows <- rows[order(-abs(r[rows]))]
    if (length(rows)) some_of(sprintf("%s (%.2f)", x$predictor[rows], r[rows]), 5) else "nothing"
  }
  tells <- abs(x$missingness) >= attr(x, "min_cor") & x$p.missingness < 0.05
  values <- vapply(own, named, "", x$values, x$useful)
  gaps <- vapply(own, named, "", x$missingness, tells)
  cells <- list(
    column = c(rbind(columns, "")),
    of = rep(c("values", "gaps"), length(columns)),
    `predicted by (correlation)` = c(rbind(values, gaps))
  )
  writeLines(c(table_lines(cells), and_more(length(unique(x$column)) - most, "column")))
  invisible(x)
}
