#' Impute the gaps between attended visits
#'
#' Fills only the missed visits after which a subject came back, so that what remains is dropout,
#' for [dropout_weights()]. It imputes the outcome at every visit as a column of its own, by the
#' defaults of [impute()], from the other visits and the predictors. Rows are added, at the end, for
#' absent visits that it fills. They get the columns that are constant within subjects or within
#' visits.
#'
#' @inheritParams dropout_weights
#' @param formula The outcome on the left, and columns that are constant within subjects on the
#'   right.
#' @param ... Further arguments for [impute()], such as `m` and `seed`.
#' @returns Imputations of the long data, for [with()][with.lacuna_mids].
#' @examples
#' chicks <- as.data.frame(ChickWeight)[-c(3, 40), ]
#' imp <- impute_intermittent(chicks, weight ~ Diet, id = Chick, time = Time, m = 5, seed = 1)
#' pool(with(imp, {
#'   w <- dropout_weights(.data, weight ~ previous(weight), id = Chick, time = Time)
#'   weighted_gee(weight ~ Time + Diet, id = Chick, time = Time, weights = w)
#' }))
#' @export
impute_intermittent <- function(data, formula, id, time, ...) {
  data <- check_data(data)
  long <- long_outcome(data, formula, rlang::enquo(id), rlang::enquo(time))
  columns <- spread_columns(blank_columns(data, working_names(data)), long$grid, long$outcome)
  wide <- impute(wide_frame(columns, long, all.vars(formula[[3]])), ...)
  filled_long(wide, data, columns, long, which(intermittent_cells(long$seen)), match.call())
}

# A row for each subject, with the outcome's visits first.
# `columns` are spread over the grid. Each of the `baseline` ones must be constant within subjects.
wide_frame <- function(columns, long, baseline) {
  grid <- long$grid
  first <- seq(1L, length(grid$row), by = length(grid$times))
  visits <- lapply(seq_along(grid$times) - 1L, function(k) {
    take_rows(columns[[long$outcome]], first + k)
  })
  names(visits) <- paste(long$outcome, "at", as.character(grid$times))
  constant <- function(x) {
    !is.null(x) &&
      is_flat(x) &&
      identical(bare(x), rep(bare(x)[first], each = length(grid$times)))
  }
  if ("." %in% baseline) {
    baseline <- c(setdiff(baseline, "."), setdiff(names(Filter(constant, columns)), long$names))
  }
  baseline <- setdiff(baseline, long$names[2])
  varying <- baseline[!vapply(columns[baseline], constant, NA)]
  if (length(varying)) {
    refuse(
      "formula",
      "{.var {varying}} must be {?a column/columns} that {?is/are} constant within subjects."
    )
  }
  plain_frame(c(visits, lapply(columns[baseline], take_rows, first)))
}

# The `wide` result's imputations in some `cells` of the long data, which gain a row for any that is
# absent.
filled_long <- function(wide, data, columns, long, cells, call) {
  grid <- long$grid
  added <- cells[is.na(grid$row[cells])]
  rows <- replace(grid$row, added, nrow(data) + seq_along(added))[cells]
  cells <- cells[order(rows)]
  data <- with_cells(data, columns, added)
  place <- match(long$outcome, working_names(data))
  source <- column_source(wide)
  at <- (cell_visit(grid, cells) - 1L) * length(grid$ids) + cell_subject(grid, cells)
  drawn <- function(number) {
    unlist(lapply(seq_along(grid$times), function(j) bare(source_column(source, j, number))))[at]
  }
  drawn <- lapply(seq_len(wide$m), drawn)
  data[[place]] <- fill_cells(
    if (is.double(drawn[[1]])) widen(data[[place]]) else data[[place]],
    rows,
    NA
  )
  shown <- lapply(seq_along(data), function(j) {
    list(rows = if (j == place) sort(rows) else integer())
  })
  variables <- lapply(frame_columns(data), function(column) list(column = column))
  imp <- Map(cell_table, variables, list(drawn), shown, list(attr(data, "row.names")), wide$m)
  result <- new_mids(data, imp, gap_matrix(shown, working_names(data), nrow(data)), call)
  kept <- c("seed", "iteration", "one_pass", "events", "joint", "monitors")
  result[kept] <- wide[kept]
  result$method[place] <- c(setdiff(wide$method[seq_along(grid$times)], ""), "")[1]
  result$predictorMatrix[place, working_names(data) %in% c(names(wide$data), long$names[2])] <- 1
  result
}
