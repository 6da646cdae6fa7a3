#' Set imputed values beside observed ones
#'
#' Summarises each column's observed, imputed and completed values. They need not agree: if data
#' are missing at random, they differ as the other columns do. So compare them `given` those too:
#'
#' * `"propensity"` splits the rows into five groups by their chance of being missing, from a
#'   logistic regression on the other columns. Each group has a fifth of the gaps.
#' * `"residual"` compares the residuals of a linear regression on the other columns, for numbers.
#'
#' Differences that remain point to a poor imputation model. Both regressions use the mean of up to
#' five imputations of each other column, have a slight ridge, and are fitted to at most 5,000
#' observed and 5,000 imputed rows, which are then the rows compared. Of more than 50
#' predictors, each uses the 50 that are most correlated with its outcome.
#'
#' @param imp A result of [impute()] or [as_imputed()].
#' @param ... Columns, picked as [tidyselect][tidyselect::language] does. By default, all that
#'   were imputed.
#' @param given `"nothing"`, `"propensity"` or `"residual"`.
#' @returns A data frame with a row for each `column`, each `fifth` of the propensity if that is
#'   given, each `level` of a categorical column, and each kind of `values`. It has their number `n`
#'   in one imputation; and a level's `share`, or the `mean`, `sd`, `min`, `q1`, `median`, `q3` and
#'   `max` over all imputations. The completed values' quartiles take each gap from one imputation,
#'   in turn. [plot()][plots] gives densities, cumulative distributions, box plots, bars and scatter
#'   plots.
#' @seealso [overimpute()]
#' @examples
#' imp <- impute(airquality, seed = 1)
#' compared <- compare_imputed(imp)
#' compared
#' plot(compared)
#' plot(compared, "scatter", against = Temp)
#' plot(compare_imputed(imp, given = "propensity"))
#' @export
compare_imputed <- function(imp, ..., given = "nothing") {
  check_imputed(imp)
  check_choice(given, c("nothing", "propensity", "residual"))
  source <- column_source(imp)
  imputed <- lengths(source$gaps) > lengths(varying_rows(imp, source$gaps)) &
    vapply(source$columns, is_flat, NA)
  chosen <- intersect(picked_or_all(rlang::enquos(...), imp$data), which(imputed))
  views <- lapply(chosen, imputed_view, source)
  if (given != "nothing") {
    views <- Filter(function(view) given == "propensity" || is.null(view$labels), views)
    views <- Filter(function(view) length(view$seen) > 0, views)
    others <- if (length(views)) completed_design(source)
    views <- lapply(views, view_given, given, others)
  }
  if (length(views) == 0) {
    refuse(
      "argument",
      "There is no imputed column {if (given == 'residual') 'of numbers '}to compare."
    )
  }
  table <- bind_tables(lapply(views, view_table))
  structure(
    table,
    views = views,
    source = source,
    given = given,
    class = c("lacuna_comparison", "data.frame")
  )
}

view_table <- function(view) {
  if (!is.null(view$risk) && is.null(view$fifth)) {
    return(bind_tables(lapply(view_fifths(view), view_table)))
  }
  drawn <- view$drawn[!is.na(view$drawn)]
  counts <- c(length(view$seen), length(drawn) / ncol(view$drawn))
  rows <- new_table(values = c("observed", "imputed", "completed"), n = c(counts, sum(counts)))
  own <- if (is.null(view$labels)) number_rows(view, drawn, rows) else level_rows(view, drawn, rows)
  new_table(column = view$name, !!!view[intersect("fifth", names(view))], !!!own)
}

level_rows <- function(view, drawn, rows) {
  levels <- length(view$labels)
  counts <- rbind(tabulate(view$seen, levels), tabulate(drawn, levels) / ncol(view$drawn))
  shares <- rbind(counts, colSums(counts)) / rows$n
  new_table(level = rep(view$labels, each = 3), !!!vctrs::vec_rep(rows, levels), share = c(shares))
}

number_rows <- function(view, drawn, rows) {
  in_turn <- view$drawn[cbind(
    seq_along(view$gaps),
    rep_len(seq_len(ncol(view$drawn)), length(view$gaps))
  )]
  sets <- list(view$seen, drawn, c(view$seen, in_turn))
  seen <- column_summaries(lapply(sets[1:2], as.double))
  shares <- rows$n[1:2] / rows$n[3]
  mean <- sum(shares * seen$mean, na.rm = TRUE)
  spread <- c(seen$spread, sqrt(sum(shares * (seen$spread^2 + (seen$mean - mean)^2), na.rm = TRUE)))
  counts <- c(seen$count, rows$n[3])
  quartiles <- vapply(sets, stats::quantile, numeric(5), na.rm = TRUE, names = FALSE)
  quartiles[c(1, 5), 3] <- range(quartiles[, 1:2], na.rm = TRUE)
  new_table(
    level = NA_character_,
    !!!rows,
    mean = c(seen$mean, mean),
    sd = spread * sqrt(counts / pmax(counts - 1, 0)),
    !!!rlang::set_names(split(quartiles, 1:5), c("min", "q1", "median", "q3", "max"))
  )
}

#' @export
print.lacuna_comparison <- function(x, most = 36, ...) {
  if (!all(c("column", "level", "values", "n") %in% names(x))) {
    return(NextMethod())
  }
  table <- plain_table(x)
  table$n <- as.integer(round(table$n))
  numbers <- table[is.na(table$level), setdiff(names(table), c("level", "share", "q1", "q3"))]
  for (part in Filter(nrow, list(numbers, wide_shares(table[!is.na(table$level), ])))) {
    print_rounded(utils::head(part, most))
    writeLines(c(and_more(nrow(part) - most, "row"), ""))
  }
  invisible(x)
}

wide_shares <- function(table) {
  keys <- table[intersect(c("column", "fifth", "level"), names(table))]
  wide <- vctrs::vec_unique(keys)
  for (kind in unique(table$values)) {
    own <- table$values == kind
    wide[[kind]] <- format(
      percent(table$share[own][vctrs::vec_match(wide[names(keys)], keys[own, ])]),
      justify = "right"
    )
  }
  wide
}
