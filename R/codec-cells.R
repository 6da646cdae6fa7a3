# Moving cells in and out of columns, whatever their class.

# An integer column made ready for fractions.
widen <- function(x) {
  if (typeof(x) != "integer") {
    return(x)
  }
  kept <- attributes(x)
  for (name in intersect(names(kept), c("labels", "na_values", "na_range"))) {
    storage.mode(kept[[name]]) <- "double"
  }
  if (!is.null(kept$class)) {
    kept$class <- setdiff(replace(kept$class, kept$class == "integer", "double"), "IDate")
  }
  `attributes<-`(as.double(bare(x)), kept)
}

# Bare values, dressed in a column's class, levels and labels.
dress <- function(values, x) {
  kept <- attributes(x)
  if (is.null(kept)) {
    return(bare(values))
  }
  kept[c("names", "dim", "dimnames", "tsp")] <- NULL
  kept$class <- if (!inherits(x, "ts")) kept$class
  attributes(values) <- kept
  values
}

# Works beneath the class, whose own `[<-` might drop attributes or recode. A matrix takes
# whole rows from a matrix, and single cells from a vector.
fill_cells <- function(x, rows, values) {
  if (length(rows) == 0) {
    return(x)
  }
  kind <- column_kind(x)
  if (kind == "other") {
    return(vctrs::vec_assign(x, rows, values))
  }
  class <- oldClass(x)
  x <- unclass(x)
  if (kind == "matrix" && is.matrix(values)) {
    x[rows, ] <- values
  } else {
    x[rows] <- unclass(values)
  }
  oldClass(x) <- class
  x
}

# Whether a column has one number or piece of text in each row.
is_flat <- function(x) !column_kind(x) %in% c("matrix", "other")

take_rows <- function(x, rows) {
  switch(
    column_kind(x),
    matrix = unclass(x)[rows, , drop = FALSE],
    other = vctrs::vec_slice(x, rows),
    dress(bare(.subset(x, rows)), x)
  )
}

# Some rows of a column, with all its attributes.
slice_column <- function(x, rows) {
  if (is_flat(x) && is.null(dim(x))) take_rows(x, rows) else vctrs::vec_slice(x, rows)
}

repeat_column <- function(x, times) {
  if (!is_flat(x)) {
    return(vctrs::vec_rep(x, times))
  }
  repeated <- dress(vctrs::vec_rep(bare(x), times), x)
  if (is.matrix(x)) `dim<-`(repeated, c(length(repeated), 1L)) else repeated
}

# A column once for each of `cells`, which fill its `rows`. The copies are long, so they
# are written in place.
stack_cells <- function(x, rows, cells) {
  if (length(rows) == 0) {
    return(repeat_column(x, length(cells)))
  }
  if (!is_flat(x)) {
    filled <- which(lengths(cells) > 0)
    places <- rep((filled - 1L) * NROW(x), each = length(rows)) + rows
    return(fill_cells(repeat_column(x, length(cells)), places, vctrs::vec_c(!!!unname(cells))))
  }
  stacked <- vctrs::vec_rep(bare(x), length(cells))
  for (k in which(lengths(cells) > 0)) {
    stacked[(k - 1L) * length(x) + rows] <- bare(cells[[k]])
  }
  kept <- attributes(dress(bare(x)[0], x))
  kept$dim <- if (is.matrix(x)) c(length(stacked), 1L)
  for (name in names(kept)) {
    attr(stacked, name) <- kept[[name]]
  }
  stacked
}

# Computed values as bare cells of the column `x`, or `NULL` if they cannot be.
conform <- function(values, x) {
  kinds <- c(column_kind(values), column_kind(x))
  if (kinds[2] %in% c("factor", "text")) {
    return(if (!kinds[1] %in% c("matrix", "other")) conform_text(values, x))
  }
  if (!all(kinds %in% c("number", "logical"))) {
    return(NULL)
  }
  if (inherits(values, "difftime") && inherits(x, "difftime")) {
    units(values) <- units(x)
  }
  values <- bare(values)
  if (is.double(x) || typeof(values) == typeof(x)) {
    return(as.vector(values, typeof(x)))
  }
  narrowed <- suppressWarnings(as.vector(values, typeof(x)))
  if (identical(as.double(narrowed), as.double(values))) {
    narrowed
  } else if (kinds[2] == "number") {
    values
  }
}

conform_text <- function(values, x) {
  text <- as.character(values)
  if (!is.factor(x)) {
    return(text)
  }
  codes <- match(text, levels(x))
  if (!anyNA(codes[!is.na(text)])) codes
}

# A column that can hold the given `values`: wider, or with more levels.
make_room <- function(x, values) {
  if (is.factor(x)) {
    new <- setdiff(as.character(values), c(levels(x), NA))
    attr(x, "levels") <- c(levels(x), new)
  } else if (is.integer(x) && is.double(conform(values, x))) {
    x <- widen(x)
  }
  x
}

# Dates, times and durations are numbers on different scales.
same_measure <- function(values, x) {
  measure <- function(x) which(vapply(c("Date", "POSIXct"), inherits, NA, x = x))
  all(is.na(values)) || identical(measure(values), measure(x))
}

# Bounds as bare numbers on the scale of the column `x`, or `NULL` if they cannot be.
conform_bound <- function(values, x) {
  if (is.character(values) && inherits(x, "Date")) {
    values <- tryCatch(as.Date(values), error = function(error) values)
  }
  bounds <- if (all(is.na(values))) rep(NA, length(values)) else conform(values, x)
  if (!is.null(bounds) && same_measure(values, x)) {
    replace(as.double(bounds), if (!is.factor(x)) missing_rows(values), NA)
  }
}

# A column with the cells of `new` below its own, or `NULL` if they do not fit.
append_cells <- function(x, new) {
  if (!is_flat(x)) {
    return(tryCatch(vctrs::vec_c(x, new), error = function(error) NULL))
  }
  if (is_untyped(x)) {
    x <- take_rows(new, rep(NA_integer_, length(x)))
  }
  x <- make_room(x, new)
  cells <- if (is_untyped(new)) bare(new) else conform(new, x)
  if (!is.null(cells) && same_measure(new, x)) dress(c(bare(x), cells), x)
}

# A data frame of the same kind as `like`.
rebuild_frame <- function(columns, like, row_names = .row_names_info(like, 0L)) {
  kept <- attributes(like)
  kept$names <- names(columns)
  kept$row.names <- row_names
  # A data.table's key and indices do not hold for new cells.
  if (inherits(like, "data.table")) {
    kept[c("sorted", "index")] <- NULL
  }
  attributes(columns) <- kept
  if (inherits(like, c("grouped_df", "rowwise_df"))) {
    return(vctrs::vec_restore(columns, like))
  }
  # A data.table is changed in place, so it must share no column with another.
  if (inherits(like, "data.table") && requireNamespace("data.table", quietly = TRUE)) {
    return(data.table::copy(columns))
  }
  columns
}

frame_columns <- function(data) {
  rlang::set_names(bare(unclass(data)), names(data))
}

# A bare number as the column `x` would show it.
value_words <- function(value, x) {
  timed <- inherits(x, c("Date", "POSIXct", "difftime"))
  format(if (timed) dress(value, widen(x)) else value, digits = 5)
}
