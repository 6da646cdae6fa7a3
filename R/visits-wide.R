# Between long data and a frame with a row for each subject and the outcome's visits first.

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
      !column_kind(x) %in% c("matrix", "other") &&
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
