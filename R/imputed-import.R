#' Take in imputations that were made elsewhere
#'
#' Turns completed data sets into a result like that of [impute()], for
#' [with()][with.lacuna_mids], [pool_glm()] and the rest.
#'
#' Long data have a column for the imputation, where 0 is the incomplete data, and one
#' that identifies the row. These are found unaided if they are mice's `.imp` and `.id`,
#' Stata's `_mi_m` and `_mi_id` (also as `X_mi_m` or `mi_m`), or SAS's or SPSS's
#' `_Imputation_`, and are then dropped. Stata's mlong style, in which an imputation
#' holds only the incomplete rows, works as its flong does. Its wide style is known by
#' columns such as `_1_bmi` (also as `X_1_bmi` or `bmi_1_`) beside `bmi`.
#'
#' Rows are matched by their identifier. Without one they are matched by a column `id` if
#' that tells them apart, or by row name, or else by position.
#' The imputed cells are those that differ from the incomplete
#' data, or if there are none, those that differ between imputations. A gap that got the same
#' value in every imputation then counts as observed, which changes no analysis.
#'
#' A `mids` object keeps its methods and its chains, for [convergence()].
#'
#' @param x A list of completed data frames; long or wide data; or a result of mice (`mids`),
#'   Amelia (`amelia`) or mitml (`mitml`, `mitml.list`).
#' @param data The incomplete data, if you have them and a list or long data lack them. A list's
#'   element named `"0"` is taken for them too.
#' @param imputation,id The columns that number the imputations and identify the rows, if
#'   they have other names. `id` may be several.
#' @param ... Must be empty.
#' @returns An object of class `lacuna_mids`.
#' @seealso [read_imputed()] for files.
#' @examples
#' imp <- impute(airquality, m = 5, seed = 1)
#' long <- complete(imp, "long", include = TRUE)
#' as_imputed(long[sample(nrow(long)), ])
#' as_imputed(complete(imp, "wide"))
#' @export
as_imputed <- function(x, data = NULL, ..., imputation = NULL, id = NULL) {
  check_unused(...)
  if (inherits(x, "lacuna_mids")) {
    return(x)
  }
  result <- if (inherits(x, c("mids", "amelia", "mitml"))) {
    from_package(x, data)
  } else if (is.data.frame(x)) {
    from_frame(check_data(x, "x"), data, rlang::enquo(imputation), rlang::enquo(id))
  } else if (rlang::is_bare_list(x) && length(x) && all(vapply(x, inherits, NA, "lacuna_mids"))) {
    combine_parts(x, data)
  } else {
    from_long(list_parts(x, data), rlang::enquo(id))
  }
  result$call <- match.call()
  result
}

from_frame <- function(x, data, imputation, id) {
  named <- group_names(imputation, x, "imputation")
  index <- named %||% index_column(x, "imputation")
  # Data that Stata made wide may keep the index that they were imported by.
  marked <- is.null(named) && "_mi_miss" %in% names(x) && !"_mi_m" %in% names(x)
  copies <- if (length(index) == 0 || marked) wide_copies(names(x))
  if (NROW(copies)) {
    check_no_data(data)
    return(from_wide(x, copies))
  }
  long <- long_parts(x, index)
  if (any(long$number == 0)) {
    check_no_data(data)
  }
  result <- from_long(long, id)
  if (is.null(data)) result else from_long(list_parts(complete(result, "all"), data), id)
}

check_no_data <- function(data) {
  if (!is.null(data)) {
    refuse("data", "The imputations come with their incomplete data. Leave {.arg data} out.")
  }
}

from_long <- function(long, id = rlang::quo(NULL)) {
  id <- row_identifier(long, group_names(id, long$data, "id"))
  places <- match_rows(id, long$number)
  marker <- index_column(long$data, "marker")
  columns <- named_columns(long$data)
  columns <- columns[!names(columns) %in% c(long$index, id$index, marker)]
  base <- places[[1]]
  # The rows that the mlong style leaves out are as in the incomplete data.
  slice <- function(rows) lapply(columns, slice_column, or_else(rows, base))
  data <- rebuild_frame(slice(base), long$data, base_row_names(id, base, long$data))
  attr(data, "mi_row_names") <- NULL
  result <- collect_imputed(data, length(places) - 1, function(k) slice(places[[k + 1]]))
  check_absent_rows(result, is.na(places[[2]]), if (length(marker)) long$data[[marker]][base])
  if (any(long$number == 0)) result else blank_gaps(result, gap_rows(result))
}

or_else <- function(x, others) if (anyNA(x)) ifelse(is.na(x), others, x) else x

# The `keys` that tell rows apart, and whether they are the data's `own` columns or an `index`.
row_identifier <- function(long, named) {
  index <- index_column(long$data, "row")
  plain <- index_column(long$data, "id")
  keys <- function(names) lapply(frame_columns(long$data)[names], comparable)
  if (length(c(named, index)) == 0 && length(plain)) {
    repeats <- vctrs::vec_duplicate_any(plain_frame(c(keys(plain), list(set = long$number))))
    named <- if (!repeats) plain
  }
  own <- length(named) > 0
  list(
    keys = if (own || length(index)) {
      keys(named %||% index)
    } else {
      list(long$rows %||% places_within(long$number))
    },
    own = own,
    index = if (!own) index
  )
}

# Stata's own names come first, as the data that it imports keep their former index too.
index_column <- function(data, role) {
  pattern <- switch(
    role,
    imputation = "^(X?[.]imp|[Xx]?[._]*mi[._]m|X?_mj|X?_?(Imputation|IMPUTATION|imputation)_)$",
    row = "^(X?[.]id|[Xx]?[._]*mi[._]id|X?_mi)$",
    marker = "^[Xx]?[._]*mi[._]miss$",
    id = "^(id|Id|ID)$"
  )
  found <- grep(pattern, names(data), value = TRUE)
  utils::head(found[order(!startsWith(found, "_mi_"))], 1)
}

# The rows of each imputation, from the first to the last.
rows_by_number <- function(number) {
  sets <- vctrs::vec_group_loc(number)
  rlang::set_names(sets$loc, sets$key)[order(sets$key)]
}

places_within <- function(number) {
  sets <- rows_by_number(number)
  replace(integer(length(number)), unlist(sets, use.names = FALSE), sequence(lengths(sets)))
}

# Long `data`, each row's imputation `number`, and the `index` column that gave it.
long_parts <- function(x, index) {
  if (length(index) != 1) {
    refuse(
      "data",
      c(
        "Long data need one column that numbers the imputations, with 0 for the incomplete data.",
        i = "Name it, as in {.code imputation = set}.",
        i = "Wide data need columns such as {.var _1_bmi} and {.var _2_bmi} beside {.var bmi}."
      )
    )
  }
  number <- suppressWarnings(as.double(comparable(x[[index]])))
  seen <- unique(number)
  wrong <- seen[is.na(seen) | seen < 0 | seen != round(seen)]
  if (length(wrong)) {
    row <- match(wrong[1], number)
    refuse("data", "{.var {index}} must be a whole number from 0, and is not in row {row}.")
  }
  list(data = x, number = number, index = index)
}

# As `long_parts()`, with each row's name among its imputation's `rows`.
list_parts <- function(x, data) {
  if (!is.list(x) || length(x) == 0 || !all(vapply(x, is.data.frame, NA))) {
    refuse(
      "data",
      c(
        "{.arg x} must hold imputations, and is {.obj_type_friendly {x}}.",
        i = "Give a list of data frames, long or wide data, or a result of mice, Amelia or mitml."
      )
    )
  }
  original <- rlang::names2(x) == "0"
  data <- data %||% if (any(original)) x[[which(original)[1]]]
  frames <- c(if (!is.null(data)) list(check_data(data)), unname(unclass(x))[!original])
  numbers <- seq_along(frames) - !is.null(data)
  check_same_columns(frames)
  rows <- lapply(frames, attr, "row.names")
  same <- function(names) identical(names, rows[[1]]) || setequal(names, rows[[1]])
  if (!all(vapply(rows, same, NA))) {
    rows <- lapply(rows, seq_along)
  }
  columns <- lapply(rlang::set_names(names(frames[[1]])), stack_column, frames)
  data <- rebuild_frame(columns, frames[[1]], .set_row_names(sum(lengths(rows))))
  list(
    data = data,
    number = rep(numbers, lengths(rows)),
    rows = unlist(rows),
    index = intersect(".imp", names(data))
  )
}

odd_columns <- function(frames) {
  counts <- table(unlist(lapply(frames, names)))
  names(counts)[counts != length(frames)]
}

check_same_columns <- function(frames) {
  odd <- odd_columns(frames)
  if (length(odd)) {
    refuse("data", "{.var {odd}} {?is/are} not in every data set. Give all the same columns.")
  }
}

stack_column <- function(name, frames) join_cells(make_alike(lapply(frames, .subset2, name), name))

# For each row of the result, its row of the long data in the base data set (the incomplete
# one, or else the first) and then in each imputation; `NA` where that lacks it.
match_rows <- function(id, number) {
  key <- id$keys[[1]]
  if (length(id$keys) > 1 || !is.numeric(key) || is.matrix(key)) {
    key <- vctrs::vec_group_id(plain_frame(rlang::set_names(id$keys, seq_along(id$keys))))
  }
  sets <- rows_by_number(number)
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
  first <- imputations[[1]]
  find <- function(rows) {
    check_rows(rows[duplicated(key[rows])], "more than once")
    check_rows(
      c(outside(rows, base), outside(rows, first), outside(first, rows)),
      "though another does not"
    )
    match(key[base], key[rows])
  }
  usual <- list(keys = key[first], places = find(first))
  place <- function(rows) rows[if (identical(key[rows], usual$keys)) usual$places else find(rows)]
  c(list(base), lapply(imputations, place))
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

# A row that the imputations lack is a complete one of the mlong style, unless it has a gap
# in a column that was imputed. Stata marks the rows that it means to have imputed.
check_absent_rows <- function(x, absent, marker) {
  if (!any(absent)) {
    return(invisible())
  }
  gaps <- if (length(marker)) {
    marker %in% 1
  } else {
    imputed <- Filter(is_flat, frame_columns(x$data)[cell_counts(x) > 0])
    Reduce(`|`, lapply(imputed, function(column) c(is.na(column))), FALSE)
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
base_row_names <- function(id, base, like) {
  names <- id$keys[[1]][base]
  kept <- attr(like, "mi_row_names", exact = TRUE)
  if (identical(id$index, "_mi_id") && all(names %in% seq_along(kept))) {
    return(kept[names])
  }
  automatic <- id$own ||
    !identical(class(like), "data.frame") ||
    anyNA(names) ||
    all(names == seq_along(names))
  if (automatic) {
    .set_row_names(length(base))
  } else if (is.integer(names)) {
    names
  } else {
    as.character(names)
  }
}
