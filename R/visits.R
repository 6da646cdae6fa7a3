# Long data as a grid of subjects by planned visits, in which a subject's cells are adjacent.

# The values of an argument such as `id`: a bare column name, or its name as text.
visit_column <- function(quosure, data, arg) {
  if (rlang::quo_is_missing(quosure) || rlang::quo_is_null(quosure)) {
    refuse("argument", "{.arg {arg}} must name a column, as in {.code id = patient, time = visit}.")
  }
  values <- data_values(quosure, data, arg)
  if (NROW(values) != nrow(data) || !is_flat(values)) {
    refuse("argument", "{.arg {arg}} must name one plain column of the data.")
  }
  gaps <- missing_rows(values)
  if (length(gaps)) {
    refuse("data", "{.arg {arg}} is missing in row {gaps[1]}. Fill it in, or drop the row.")
  }
  values
}

# A column's distinct `values` in order, and the place `of` each row among them.
number_values <- function(x) {
  of <- vctrs::vec_rank(bare(x), ties = "dense")
  list(values = take_rows(x, replace(integer(max(of)), of, seq_along(of))), of = of)
}

# Subjects are numbered in the order of their sorted labels, so the order of rows changes nothing.
place_rows <- function(id, time) {
  if (is.character(time)) {
    refuse(
      "data",
      c(
        "{.arg time} is text, so its order is unknown.",
        i = "Make it a number, or a factor with its levels in order."
      )
    )
  }
  subjects <- number_values(id)
  visits <- number_values(time)
  grid <- list(
    ids = subjects$values,
    times = visits$values,
    subject = subjects$of,
    visit = visits$of
  )
  count <- length(grid$times)
  large <- as.double(length(grid$ids)) * count > .Machine$integer.max
  grid$cell <- (grid$subject - 1L) * (if (large) as.double(count) else count) + grid$visit
  twice <- if (is.unsorted(grid$cell, strictly = TRUE)) anyDuplicated(grid$cell) else 0
  if (twice > 0) {
    refuse(
      "data",
      c("There are two rows for {cell_name(grid, grid$cell[twice])}.", i = "Keep one of them.")
    )
  }
  grid
}

# Adds each cell's `row` of the data, or `NA`.
plan_visits <- function(grid) {
  cells <- as.double(length(grid$ids)) * length(grid$times)
  if (length(grid$times) > 30 && cells > 10 * length(grid$cell)) {
    refuse(
      "data",
      c(
        "{.arg time} has {length(grid$times)} values, and most subjects have few of them.",
        i = "Give the planned visit, and keep the exact time for the formula."
      )
    )
  }
  c(grid, list(row = replace(rep(NA_integer_, cells), grid$cell, seq_along(grid$cell))))
}

cell_subject <- function(grid, cells) (cells - 1L) %/% length(grid$times) + 1L

cell_visit <- function(grid, cells) (cells - 1L) %% length(grid$times) + 1L

cell_name <- function(grid, cell) {
  id <- as.character(take_rows(grid$ids, cell_subject(grid, cell)))
  sprintf("subject %s at time %s", id, as.character(take_rows(grid$times, cell_visit(grid, cell))))
}

# Columns in every cell. One that is constant within subjects, or within visits, is known at a
# missed visit too, unless it is among the `outcomes`.
spread_columns <- function(columns, grid, outcomes) {
  spread <- function(x, name) {
    rows <- grid$row
    if (!name %in% outcomes && is_flat(x)) {
      open <- if (anyNA(rows) || anyNA(bare(x))) which(is.na(bare(x)[rows])) else integer()
      rows[open] <- like_rows(x, grid$subject, cell_subject(grid, open)) %||%
        like_rows(x, grid$visit, cell_visit(grid, open)) %||%
        NA
    }
    take_rows(x, rows)
  }
  Map(spread, columns, names(columns))
}

# A row that holds `x` in each of the `wanted` groups, or `NULL` if it varies within a group.
like_rows <- function(x, groups, wanted) {
  if (length(wanted) == 0) {
    return(integer())
  }
  values <- bare(x)
  known <- which(!is.na(values))
  one <- replace(rep(NA_integer_, max(groups)), groups[known], known)
  # With one value to a group, nothing shows that it would have stayed the same.
  shown <- length(known) > sum(!is.na(one))
  if (shown && all(values[known] == values[one[groups[known]]])) one[wanted]
}

# For a logical matrix of visits by subjects, whether each cell and all before it are `TRUE`.
all_so_far <- function(seen) {
  for (visit in seq_len(nrow(seen))[-1]) {
    seen[visit, ] <- seen[visit, ] & seen[visit - 1, ]
  }
  seen
}

# The missed visits that are followed by an attended one.
intermittent_cells <- function(seen) {
  backwards <- rev(seq_len(nrow(seen)))
  !seen & !all_so_far(!seen[backwards, , drop = FALSE])[backwards, , drop = FALSE]
}

# The data with a row at the end for each of some absent `cells`, from its `columns` in every cell.
with_cells <- function(data, columns, cells) {
  rows <- nrow(data)
  longer <- function(x, spread) {
    own <- take_rows(x, c(seq_len(rows), rep(NA, length(cells))))
    if (!is_flat(x)) {
      own
    } else {
      fill_cells(own, rows + seq_along(cells), bare(spread)[cells])
    }
  }
  if (length(cells) == 0) {
    return(data)
  }
  rebuild_frame(
    Map(longer, frame_columns(data), columns),
    data,
    .set_row_names(rows + length(cells))
  )
}
