#' Hide observed values, and impute them
#'
#' Tests the imputation models on values that are known. A random share of each column's observed
#' values is hidden, and the data are imputed again by the same rules. If the models are right, 95%
#' of the hidden values lie within their 95% intervals, and likewise at every level. For small data
#' this is repeated on other cells, up to ten times, until each column has 500. A column that is
#' constant within clusters is hidden in whole clusters, and each counts as one cell.
#'
#' Coverage comes from each value's rank among its imputations, with ties broken at random. That is
#' exact for any `m`, and serves counts and categories too. It says nothing about whether the real
#' gaps are missing at random.
#'
#' Each repeat takes as long as [impute()] does for `m` imputations, however few columns are picked.
#' A larger `share` needs fewer repeats, and `m = 19` halves the time.
#'
#' @param imp A result of [impute()].
#' @param ... Columns, picked as [tidyselect][tidyselect::language] does. By default, all that
#'   were imputed, except by [by_interval()].
#' @param share How much of each column to hide at a time, up to a half.
#' @param m The number of imputations.
#' @inheritParams impute_more
#' @returns A data frame with a row for each `column`: the `cells` hidden; the share of them within
#'   their intervals, `cover50`, `cover80` and `cover95`; for numbers the `bias` and `rmse` of their
#'   mean imputation, and for categories the share of imputations that were `correct`. The attribute
#'   `cells` has each one's `row`, `observed` value, mean `estimate`, 90% interval, and `rank` as a
#'   share. [plot()][plots] shows the calibration, or the intervals.
#' @examples
#' checked <- overimpute(impute(airquality, seed = 1))
#' checked
#' plot(checked, "intervals")
#' @export
overimpute <- function(imp, ..., share = 0.1, m = 39, seed = NULL, threads = NULL) {
  setup <- replace(saved_setup(imp), c("where", "keep_models"), list(NULL, FALSE))
  if (!is_number(share) || share <= 0 || share > 0.5) {
    refuse("argument", "{.arg share} must be one number above 0, and at most 0.5.")
  }
  # The hidden values were observed, so no departure from missing at random holds for them.
  setup$rules <- lapply(setup$rules, at_random)
  data <- given_data(imp)
  chosen <- picked_or_all(rlang::enquos(...), data)
  plan <- plan_setup(data, setup)
  chosen <- Filter(function(j) can_hide(plan$variables[[j]], ...length() > 0), chosen)
  variables <- plan$variables[chosen]
  if (length(variables) == 0) {
    refuse("argument", "There is no column to test. Pick one that has a model and observed values.")
  }
  options <- list(m = check_whole(m, 2), maxit = max(imp$iteration, 10L), threads = threads)
  cells <- with_own_seed(seed %||% imp$seed, {
    units <- lapply(chosen, hiding_units, plan)
    folds <- Map(hidden_folds, variables, units, share)
    fold <- function(k) {
      hidden <- lapply(folds, function(x) unlist(x[k]))
      hidden_cells(data, setup, variable_names(variables), hidden, units, options)
    }
    bind_tables(lapply(seq_len(max(lengths(folds))), fold))
  })
  table <- bind_tables(lapply(
    split(cells, factor(cells$column, unique(cells$column))),
    calibration_row
  ))
  structure(table, cells = cells, class = c("lacuna_overimputed", "data.frame"))
}

# Hiding an exact value would turn it into a censored one.
can_hide <- function(variable, named) {
  modelled <- variable$role == "impute" || (named && variable$role == "observed")
  modelled &&
    is.na(variable$unused) &&
    variable$codec$kind != "matrix" &&
    !is_method(variable$rule$method, "interval") &&
    length(hideable_rows(variable)) > 3
}

hideable_rows <- function(variable) {
  setdiff(
    which(!is.na(variable$numbers[[1]])),
    c(variable$unfitted, variable$flagged$out_of_bounds)
  )
}

# Each row's unit. A value that is constant within clusters would be copied from the cluster's other
# rows, so it is hidden in them all and counts once.
hiding_units <- function(number, plan) {
  variable <- plan$variables[[number]]
  step <- Find(function(step) step$target == number, plan$steps)
  constant <- function(clusters) {
    clusters$count < plan$rows && is_constant_in(variable$numbers[[1]], clusters)
  }
  clusters <- if (is.null(step)) {
    Filter(constant, plan$clusters)
  } else {
    plan$clusters[step$constant_in]
  }
  if (length(clusters) == 0) {
    return(seq_len(plan$rows))
  }
  clusters[[which.min(vapply(clusters, `[[`, 0L, "count"))]]$of
}

hidden_folds <- function(variable, units, share) {
  rows <- hideable_rows(variable)
  own <- unique(units[rows])
  size <- ceiling(share * length(own))
  own <- own[sample.int(length(own), min(length(own), size * min(ceiling(500 / size), 10)))]
  unname(split(rows, (match(units[rows], own) - 1L) %/% as.integer(size)))
}

hidden_cells <- function(data, setup, names, hidden, units, options) {
  columns <- frame_columns(data)
  places <- match(names, working_names(data))
  columns[places] <- Map(fill_cells, columns[places], hidden, NA)
  plan <- plan_setup(rebuild_frame(columns, data), setup)
  spec <- run_spec(plan, seq_len(options$m), options$maxit, some_seed(NULL), options$threads)
  imp <- new_imputed(plan, spec, run_plan(plan, spec), NULL)
  # Against the data as they were, a hidden cell is both seen and drawn.
  source <- column_source(imp)
  source$columns[places] <- Map(
    function(x, like) if (is.double(like)) widen(x) else x,
    frame_columns(data)[places],
    source$columns[places]
  )
  some <- lengths(hidden) > 0
  ranked <- function(j, rows, units) {
    ranked_cells(imputed_view(j, source), rows[!duplicated(units[rows])])
  }
  bind_tables(Map(ranked, places[some], hidden[some], units[some]))
}

ranked_cells <- function(view, rows) {
  truth <- view$seen[match(rows, view$seen_rows)]
  drawn <- view$drawn[match(rows, view$gaps), , drop = FALSE]
  counts <- rowSums(!is.na(drawn))
  ties <- rowSums(drawn == truth, na.rm = TRUE)
  rank <- (rowSums(drawn < truth, na.rm = TRUE) + stats::runif(length(rows)) * (ties + 1)) /
    (counts + 1)
  ordered <- matrix(drawn[order(row(drawn), drawn)], ncol = ncol(drawn), byrow = TRUE)
  nth <- function(k) ordered[cbind(seq_along(rows), pmax(k, 1))]
  outer <- pmax(floor(0.05 * (counts + 1)), 1)
  own <- if (is.null(view$labels)) {
    list(
      observed = truth,
      estimate = rowMeans(drawn, na.rm = TRUE),
      conf.low = nth(outer),
      conf.high = nth(counts + 1 - outer)
    )
  } else {
    list(level = view$labels[truth], correct = ties / counts)
  }
  vctrs::vec_slice(new_table(column = view$name, row = rows, !!!own, rank = rank), counts > 0)
}

calibration_row <- function(cells) {
  covered <- function(level) mean(abs(cells$rank - 0.5) <= level / 2)
  errors <- (cells$estimate %||% NA_real_) - (cells$observed %||% NA_real_)
  new_table(
    column = cells$column[1],
    cells = nrow(cells),
    cover50 = covered(0.5),
    cover80 = covered(0.8),
    cover95 = covered(0.95),
    bias = mean(errors),
    rmse = sqrt(mean(errors^2)),
    correct = mean(cells$correct %||% NA_real_)
  )
}

#' @export
print.lacuna_overimputed <- function(x, ...) {
  if (!all(c("column", "cells", "cover95") %in% names(x))) {
    return(NextMethod())
  }
  print_rounded(Filter(function(x) !all(is.na(x)), plain_table(x)), 3)
  writeLines(c("", strwrap(calibration_words(x), cli::console_width())))
  invisible(x)
}

calibration_words <- function(x) {
  chance <- stats::pbinom(round(x$cover95 * x$cells), x$cells, 0.95)
  short <- x$column[chance < 0.05 / nrow(x) & x$cover95 < 0.93]
  if (length(short)) {
    sprintf("The 95%% intervals are too short for %s.", some_of(short))
  } else {
    "No column's 95% intervals are clearly too short."
  }
}
