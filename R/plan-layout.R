# The sampler works on the data with further rows below, from which it learns
# nothing. A `view` leads back: the result stores the `base` rows, and takes the
# imputed cells from `rows`, as far as `where` asks for them.
#
# An observed cell that is to be imputed is a gap in a copy of its row. Gaps that
# are not to be filled are still imputed, so that their rows serve other columns.
where_layout <- function(data, where) {
  columns <- frame_columns(data)
  redrawn <- function(j) setdiff(which(where[, j]), missing_rows(columns[[j]]))
  cells <- lapply(seq_len(ncol(where)), redrawn)
  copied <- sort(unique(unlist(cells)))
  base <- seq_len(nrow(data))
  rows <- replace(base, copied, nrow(data) + seq_along(copied))
  if (length(copied)) {
    columns[] <- lapply(columns, vctrs::vec_slice, c(base, copied))
    columns[seq_along(cells)] <- Map(
      function(x, at) fill_cells(x, rows[at], NA),
      columns[seq_along(cells)],
      cells
    )
  }
  list(
    data = plain_frame(columns),
    view = list(base = base, rows = rows, where = where, like = data, origin = c(base, copied))
  )
}

new_rows_layout <- function(data, new) {
  columns <- named_columns(data)
  added <- named_columns(new)
  extra <- added[!names(added) %in% names(columns)]
  columns[] <- Map(append_column, columns, added[names(columns)], names(columns))
  above <- c(rep(1L, nrow(data)), seq_len(nrow(new)))
  columns <- c(columns, lapply(extra, vctrs::vec_slice, above))
  rows <- nrow(data) + seq_len(nrow(new))
  origin <- c(seq_len(nrow(data)), seq_len(nrow(new)))
  list(
    data = plain_frame(columns),
    view = list(base = rows, rows = rows, like = new, origin = origin)
  )
}

append_column <- function(column, new, name, here = "the new rows", there = "the training data") {
  append_cells(column, new) %||%
    refuse(
      "data",
      c(
        "{.var {name}} is {.obj_type_friendly {new}} in {here}.",
        i = "Convert it to {.obj_type_friendly {column}}, which it was in {there}."
      )
    )
}
