#' Take in imputations that were made elsewhere
#'
#' Turns completed data sets into a result like that of [impute()], for
#' [with()][with.lacuna_mids], [pool_glm()] and the rest.
#'
#' Long data have a column for the imputation, where 0 is the incomplete data, and one
#' that identifies the row. These are found unaided if they are mice's `.imp` and `.id`,
#' Stata's `_mi_m` and `_mi_id` (also as `X_mi_m` or `mi_m`), or SAS's or SPSS's
#' `_Imputation_`, and are then dropped. Stata's mlong style, in which an imputation
#' holds only the incomplete rows, works as its flong does.
#'
#' Rows are matched by their identifier. Without one they are matched by a column `id` if
#' that tells them apart, or by row name, or else by position.
#' The imputed cells are those that differ from the incomplete
#' data, or if there are none, those that differ between imputations.
#'
#' @param x A list of completed data frames, or long data.
#' @param data For a list, the incomplete data, if you have them. An element named `"0"`
#'   is taken for them too.
#' @param imputation,id The columns that number the imputations and identify the rows, if
#'   they have other names. `id` may be several.
#' @param ... Must be empty.
#' @returns An object of class `lacuna_mids`.
#' @examples
#' long <- complete(impute(airquality, m = 5, seed = 1), "long", include = TRUE)
#' as_imputed(long[sample(nrow(long)), ])
#' @export
as_imputed <- function(x, data = NULL, ..., imputation = NULL, id = NULL) {
  check_unused(...)
  if (inherits(x, "lacuna_mids")) {
    return(x)
  }
  long <- if (is.data.frame(x)) {
    long_parts(x, data, rlang::enquo(imputation))
  } else {
    list_parts(x, data)
  }
  id <- row_identifier(long, group_names(rlang::enquo(id), long$data))
  places <- match_rows(id, long$number)
  marker <- index_column(long$data, "^[Xx]?[._]*mi[._]miss$")
  columns <- named_columns(long$data)
  columns <- columns[!names(columns) %in% c(long$index, id$index, marker)]
  cells <- lapply(columns, imported_cells, places, any(long$number == 0))
  check_absent_rows(cells, places, if (length(marker)) long$data[[marker]])
  row_names <- base_row_names(id, places, long$data)
  imported(
    cells,
    rebuild_frame(lapply(cells, `[[`, "column"), long$data, row_names),
    ncol(places) - 1,
    match.call()
  )
}

imported <- function(cells, data, m, call) {
  table <- function(x) cell_table(x, x$cells, x, attr(data, "row.names"), m)
  result <- new_mids(data, lapply(cells, table), gap_matrix(cells, names(cells), nrow(data)), call)
  result$nmis[] <- vapply(data, function(column) length(missing_rows(column)), 0L)
  result
}

# The `keys` that tell rows apart, and whether they are the data's `own` columns or an `index`.
row_identifier <- function(long, named) {
  index <- index_column(long$data, "^(X?[.]id|[Xx]?[._]*mi[._]id|X?_mi)$")
  plain <- index_column(long$data, "^(id|Id|ID)$")
  keys <- function(names) lapply(frame_columns(long$data)[names], comparable)
  if (length(c(named, index)) == 0 && length(plain)) {
    repeats <- vctrs::vec_duplicate_any(plain_frame(c(keys(plain), list(set = long$number))))
    named <- if (!repeats) plain
  }
  own <- length(named) > 0
  list(
    keys = if (own || length(index)) keys(named %||% index) else list(long$rows),
    own = own,
    index = if (!own) index
  )
}

index_column <- function(data, pattern) utils::head(grep(pattern, names(data), value = TRUE), 1)

# Long `data`, each row's imputation `number` and its name among that imputation's `rows`.
long_parts <- function(x, data, imputation) {
  pattern <- "^(X?[.]imp|[Xx]?[._]*mi[._]m|X?_mj|X?_?Imputation_)$"
  index <- group_names(imputation, check_data(x, "x")) %||% index_column(x, pattern)
  if (length(index) != 1 || !is.null(data)) {
    refuse(
      "data",
      c(
        "Long data need one column that numbers the imputations, with 0 for the incomplete data.",
        i = "Name it, as in {.code imputation = set}, and leave {.arg data} out."
      )
    )
  }
  number <- suppressWarnings(as.double(comparable(x[[index]])))
  wrong <- which(is.na(number) | number < 0 | number != round(number))
  if (length(wrong)) {
    refuse("data", "{.var {index}} must be a whole number from 0, and is not in row {wrong[1]}.")
  }
  list(
    data = x,
    number = number,
    rows = stats::ave(seq_along(number), number, FUN = seq_along),
    index = index
  )
}

list_parts <- function(x, data) {
  if (!is.list(x) || length(x) == 0 || !all(vapply(x, is.data.frame, NA))) {
    refuse("data", "{.arg x} must be a list of completed data frames, or long data.")
  }
  original <- rlang::names2(x) == "0"
  data <- data %||% if (any(original)) x[[which(original)[1]]]
  frames <- c(if (!is.null(data)) list(check_data(data)), unname(unclass(x))[!original])
  numbers <- seq_along(frames) - !is.null(data)
  check_same_columns(frames)
  rows <- lapply(frames, attr, "row.names")
  if (!all(vapply(rows, setequal, NA, rows[[1]]))) {
    rows <- lapply(rows, seq_along)
  }
  columns <- lapply(rlang::set_names(names(frames[[1]])), stack_column, frames)
  data <- rebuild_frame(columns, frames[[1]], .set_row_names(sum(lengths(rows))))
  list(
    data = data,
    number = rep(numbers, lengths(rows)),
    rows = unlist(rows),
    index = index_column(data, "^[.]imp$")
  )
}

check_same_columns <- function(frames) {
  counts <- table(unlist(lapply(frames, names)))
  odd <- names(counts)[counts != length(frames)]
  if (length(odd)) {
    refuse("data", "{.var {odd}} {?is/are} not in every data set. Give all the same columns.")
  }
}

stack_column <- function(name, frames) {
  parts <- lapply(frames, .subset2, name)
  alike <- length(unique(lapply(parts, function(x) list(typeof(x), attributes(x))))) == 1
  if (alike && !column_kind(parts[[1]]) %in% c("matrix", "other")) {
    return(dress(unlist(lapply(parts, bare)), parts[[1]]))
  }
  Reduce(function(x, new) append_column(x, new, name, "a later data set", "the first"), parts)
}

# For each row of the result, its row of the long data in the base data set (the incomplete
# one, or else the first) and then in each imputation; `NA` where that lacks it.
match_rows <- function(id, number) {
  key <- vctrs::vec_group_id(plain_frame(rlang::set_names(id$keys, seq_along(id$keys))))
  sets <- split(seq_along(number), number)
  base <- sets[[1]]
  if (!id$own && is.numeric(id$keys[[1]])) {
    base <- base[order(id$keys[[1]][base])]
  }
  imputations <- sets[names(sets) != "0"]
  if (length(imputations) == 0) {
    refuse("data", "{.arg x} holds the incomplete data, and no imputation.")
  }
  check_rows <- function(wrong, how) check_keys(wrong, how, id$keys, number)
  outside <- function(rows, others) rows[!key[rows] %in% key[others]]
  check_rows(base[duplicated(key[base])], "more than once")
  for (rows in imputations) {
    check_rows(rows[duplicated(key[rows])], "more than once")
    first <- imputations[[1]]
    check_rows(
      c(outside(rows, base), outside(rows, first), outside(first, rows)),
      "though another does not"
    )
  }
  cbind(base, do.call(cbind, lapply(imputations, function(rows) rows[match(key[base], key[rows])])))
}

check_keys <- function(wrong, how, keys, number) {
  if (length(wrong)) {
    row <- toString(lapply(keys, `[`, wrong[1]))
    refuse(
      "data",
      c(
        "Imputation {number[wrong[1]]} has the row {.val {row}} {how}.",
        i = "Each must have the same rows, and {.arg id} must tell them apart."
      )
    )
  }
}

# A column's base values, the `rows` in which an imputation differs, and its `cells` there.
imported_cells <- function(long, places, has_original) {
  column <- vctrs::vec_slice(long, places[, 1])
  if (column_kind(long) %in% c("matrix", "other")) {
    return(list(column = column, rows = integer()))
  }
  values <- bare(long)
  base <- values[places[, 1]]
  differs <- logical(nrow(places))
  for (k in seq_len(ncol(places))[-1]) {
    differs <- differs |
      (!vctrs::vec_equal(values[places[, k]], base, na_equal = TRUE) & !is.na(places[, k]))
  }
  rows <- which(differs)
  cells <- lapply(seq_len(ncol(places))[-1], function(k) values[places[rows, k]])
  list(
    column = if (has_original) column else fill_cells(column, rows, NA),
    rows = rows,
    cells = cells
  )
}

# A row that the imputations lack is a complete one of the mlong style, unless it has a gap
# in a column that was imputed. Stata marks the rows that it means to have imputed.
check_absent_rows <- function(cells, places, marker) {
  absent <- is.na(places[, 2])
  gaps <- if (length(marker)) {
    marker[places[, 1]] %in% 1
  } else {
    Reduce(`|`, lapply(cells, function(x) if (length(x$rows)) c(is.na(x$column)) else FALSE))
  }
  if (any(absent & gaps)) {
    refuse(
      "data",
      c(
        "The imputations lack {sum(absent & gaps)} row{?s} that {?has/have} gaps.",
        i = "Restore them, or drop them from the incomplete data too."
      )
    )
  }
}

# A plain data frame takes the rows' own index as its row names.
base_row_names <- function(id, places, like) {
  names <- id$keys[[1]][places[, 1]]
  automatic <- id$own ||
    !identical(class(like), "data.frame") ||
    anyNA(names) ||
    identical(as.character(names), as.character(seq_along(names)))
  if (automatic) .set_row_names(nrow(places)) else as.character(names)
}
