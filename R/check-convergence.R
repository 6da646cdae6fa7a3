#' Have the chains mixed?
#'
#' Judges a run by how each column's imputed mean and SD moved from iteration to iteration, and
#' its correlation, in the completed data, with the two columns that it is least often observed
#' with. Categories count by their codes. [impute()] judges its first four chains in the same way
#' to decide when to stop.
#'
#' The first quarter of the iterations is left out, and at least two, if there are six or more.
#' R-hat and the effective size are the rank-normalised, split-chain ones of Vehtari and others
#' (2021), as `rhat()` and `ess_bulk()` in the posterior package give them. Under 15
#' iterations, that effective size is simply half the number of values.
#'
#' The verdict does not rest on R-hat. On chains as short as these, some of hundreds of R-hats
#' always pass 1.1; and all that an imputation needs is a last iteration that has forgotten
#' the start. A statistic has mixed if both of these hold:
#'
#' * Its lag-one autocorrelation `r`, about the mean of all chains, leaves under a tenth of the
#'   start: `r^iterations < 0.1`. A trend raises `r`, and so do chains that stay apart. `impute()`
#'   asks for 0.03. Variation under 15% of the completed data's sampling variance is ignored,
#'   unless the chains drift by a tenth of a standard error.
#' * For a correlation, the chains are as long as the pattern of gaps demands. If two columns are
#'   observed in `a` and `b` rows, and together in `s`, an iteration keeps `(1 - s/a)(1 - s/b)` of
#'   any error in their association. That must have fallen to `0.2 / sqrt(s)`. Pairs with under five
#'   shared rows are not judged, as the data say next to nothing of them.
#'
#' A column that is drawn given an [analysis_model()] also has the statistic `"analysis model"`: how
#' much that model explains, as the `asinh()` of its linear predictor's SD. It starts too low, since
#' the first values ignore the outcome.
#'
#' A joint normal model is judged by its worst linear function, over each imputation's steps.
#'
#' @param imp A result of [impute()].
#' @returns A data frame with a row for each `column` and `statistic`, and for each `group` if
#'   there are any: the column that a correlation is `with`, `rhat`, `ess`, `autocorrelation`, the
#'   `iterations` run and those `needed`, and whether it has `mixed`. It prints a verdict and each
#'   column's slowest statistic, and [plot()][plot.lacuna_mids] shows them all. In both, a
#'   correlation that has not mixed counts against its two columns.
#' @references Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner PC (2021).
#'   Rank-normalization, folding, and localization: an improved R-hat for assessing convergence
#'   of MCMC. *Bayesian Analysis* 16, 667-718.
#' @examples
#' imp <- impute(airquality, seed = 1)
#' convergence(imp)
#' plot(imp)
#' @export
convergence <- function(imp) {
  monitors <- c(chain_monitors(imp), lapply(imp$joint, joint_monitor))
  table <- bind_tables(lapply(monitors, judge_monitor, ranked = TRUE))
  structure(table, class = c("lacuna_convergence", "data.frame"))
}

# One group's `statistics`, and their `values` by statistic, sweep and chain.
new_monitor <- function(watching, chains, plan) {
  names <- variable_names(plan$variables[step_targets(plan$steps)])
  values <- as.double(unlist(lapply(chains, `[[`, "watched")))
  count <- length(watching$step)
  statistics <- new_table(
    column = names[watching$step],
    statistic = as.character(watching$statistic),
    with = replace(names[watching$other], watching$other == watching$step, NA),
    error = as.double(watching$error),
    least = as.double(watching$least)
  )
  sweeps <- length(values) / max(count * length(chains), 1)
  list(statistics = statistics, values = array(values, c(count, sweeps, length(chains))))
}

# A result that lacks them still has mice's traces of means and variances.
chain_monitors <- function(imp) {
  check_imputed(imp)
  if (!is.null(imp$monitors)) {
    return(imp$monitors)
  }
  if (is.null(imp$chainMean)) {
    refuse("argument", "These data were imputed elsewhere, so they hold no chains.")
  }
  rows <- which(rowSums(!is.na(imp$chainMean)) > 0 & !imp$one_pass)
  both <- rbind(matrix(imp$chainMean, ncol(imp$data)), sqrt(matrix(imp$chainVar, ncol(imp$data))))
  values <- array(
    both[c(rows, ncol(imp$data) + rows), ],
    c(2 * length(rows), dim(imp$chainMean)[-1])
  )
  statistics <- plain_statistics(rep(names(rows), 2), rep(c("mean", "sd"), each = length(rows)))
  list(list(statistics = statistics, values = values))
}

plain_statistics <- function(column, statistic) {
  new_table(column = column, statistic = statistic, with = NA_character_, error = 0, least = 0)
}

# Each imputation's own steps. Two imputations are twice that far apart.
joint_monitor <- function(model) {
  chains <- split(model$trace$worst, model$trace$imputation)
  values <- vapply(chains, utils::tail, numeric(min(lengths(chains))), min(lengths(chains)))
  list(
    statistics = plain_statistics(model$columns[1], "worst linear function"),
    values = array(values, c(1, min(lengths(chains)), length(chains))),
    group = model$group
  )
}

judge_monitor <- function(monitor, ranked = FALSE) {
  statistics <- monitor$statistics
  sweeps <- dim(monitor$values)[2]
  values <- aperm(monitor$values, c(2, 3, 1))
  found <- matrix(
    from_rust(.Call(wrap__summarise_chains, values, sweeps, statistics$error, ranked)),
    4
  )
  found[is.nan(found)] <- NA
  # Fewer than three iterations show nothing.
  needed <- ceiling(pmax(log(10) * found[4, ], statistics$least, 3, na.rm = TRUE))
  new_table(
    !!!if (!is.null(monitor$group)) monitor["group"],
    !!!statistics[c("column", "statistic", "with")],
    rhat = found[1, ],
    ess = found[2, ],
    autocorrelation = found[3, ],
    iterations = sweeps,
    needed = needed,
    mixed = needed <= sweeps
  )
}

unmixed_columns <- function(table) {
  slow <- table[!table$mixed, ][order(-table$needed[!table$mixed]), ]
  setdiff(c(rbind(slow$column, slow$with)), NA)
}

# A correlation that has not mixed counts against both of its columns.
from_both_sides <- function(table) {
  table <- plain_table(table)
  mirrored <- table[!table$mixed & !is.na(table$with), ]
  mirrored[c("column", "with")] <- mirrored[c("with", "column")]
  bind_tables(list(table, mirrored))
}

going_on <- function(table) {
  more <- signif(min(max(table$needed - table$iterations, 10), 4 * max(table$iterations, 10)), 1)
  sprintf("impute_more(imp, maxit = %.0f)", more)
}

# The events of a run that has met its cap, of which it also warns.
warn_unmixed <- function(run, plan, spec) {
  capped <- run$monitors[spec$most_sweeps > 0 & run$sweeps == spec$most_sweeps]
  table <- bind_tables(lapply(capped, judge_monitor))
  if (all(table$mixed)) {
    return(NULL)
  }
  columns <- unmixed_columns(table)
  cli::cli_warn(
    c(
      "After {spec$most_sweeps} iterations, the chains have not mixed for {.var {columns}}.",
      i = "Go on with {.code {going_on(table)}}, and check with {.fn convergence}.",
      i = "Columns that barely overlap or that determine each other are the usual cause."
    ),
    class = "lacuna_warning_unmixed",
    columns = columns
  )
  event_table(match(columns, variable_names(plan$variables)), "unmixed", spec$most_sweeps)
}

statistic_words <- function(table) {
  ifelse(is.na(table$with), table$statistic, paste("correlation with", table$with))
}

#' @export
print.lacuna_convergence <- function(x, most = 15, ...) {
  figures <- c("rhat", "ess", "autocorrelation")
  if (!all(c("column", "statistic", "with", figures, "needed", "mixed") %in% names(x))) {
    return(NextMethod())
  }
  if (nrow(x) == 0) {
    writeLines("No iterations were run, so there is nothing to judge. One pass needs none.")
    return(invisible(x))
  }
  worst <- from_both_sides(x)
  worst <- worst[order(worst$mixed, -worst$needed, -worst$autocorrelation), ]
  worst <- worst[!duplicated(worst$column), ]
  shown <- utils::head(worst, most)
  cells <- list(
    column = shown$column,
    rhat = sprintf("%.2f", shown$rhat),
    ess = sprintf("%.0f", shown$ess),
    autocorrelation = sprintf("%.2f", shown$autocorrelation),
    mixed = ifelse(shown$mixed, "yes", "no"),
    `slowest statistic` = paste0(
      statistic_words(shown),
      if (!is.null(x$group)) paste0("; ", shown$group)
    )
  )
  writeLines(c(
    strwrap(verdict_words(x), cli::console_width()),
    "",
    table_lines(cells, right = figures),
    and_more(nrow(worst) - most, "column")
  ))
  invisible(x)
}

verdict_words <- function(table) {
  if (all(table$mixed)) {
    high <- any(table$rhat > 1.1, na.rm = TRUE)
    why <- if (high) "An R-hat over 1.1 is usual in chains that are no longer than imputing needs."
    return(paste(c("The chains have mixed.", why), collapse = " "))
  }
  chained <- table[table$statistic != "worst linear function" & !table$mixed, ]
  remedy <- if (nrow(chained)) {
    sprintf("Go on with %s.", going_on(chained))
  } else {
    sprintf("Give by_joint_normal() a spacing of %.0f or more.", max(table$needed))
  }
  sprintf("The chains have not mixed for %s. %s", some_of(unmixed_columns(table)), remedy)
}
