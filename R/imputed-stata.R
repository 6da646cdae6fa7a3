# Stata's layouts of imputed data.

stata_layouts <- c("flong", "mlong", "wide")

# Whether any imputation differs from the incomplete data in each row.
marked_rows <- function(x) {
  replace(logical(nrow(x$data)), unlist(gap_rows(x)), TRUE)
}

stata_long <- function(x, marginal, order) {
  n <- nrow(x$data)
  marked <- marked_rows(x)
  # Without gaps one row is repeated, or nothing would show how many imputations there are.
  rows <- if (!marginal) {
    seq_len(n)
  } else if (any(marked)) {
    which(marked)
  } else {
    1L
  }
  columns <- if (length(rows) == n) stacked_columns(x, 0:x$m) else marginal_columns(x, rows)
  added <- list(
    `_mi_m` = rep(0:x$m, c(n, rep(length(rows), x$m))),
    `_mi_id` = c(seq_len(n), vctrs::vec_rep(rows, x$m)),
    `_mi_miss` = c(as.integer(marked), rep(NA, length(rows) * x$m))
  )
  columns <- add_columns(columns, added, if (marginal) "mlong" else "flong", order)
  like <- `attr<-`(x$data, "mi_row_names", own_row_names(x$data))
  rebuild_frame(columns, like, .set_row_names(length(added[[1]])))
}

own_row_names <- function(data) {
  names <- attr(data, "row.names")
  if (!identical(names, seq_len(nrow(data)))) names
}

marginal_columns <- function(x, rows) {
  places <- replace(integer(nrow(x$data)), rows, seq_along(rows))
  one <- function(column, gaps, cells) {
    join_cells(list(column, stack_cells(slice_column(column, rows), places[gaps], cells)))
  }
  columns <- frame_columns(x$data)
  columns[] <- Map(one, columns, gap_rows(x), x$imp)
  columns
}

stata_wide <- function(x) {
  gaps <- gap_rows(x)
  imputed <- if (any(lengths(gaps) > 0)) which(lengths(gaps) > 0) else 1L
  copies <- function(k) {
    columns <- completed_columns(x, k, gaps)[imputed]
    rlang::set_names(columns, paste0("_", k, "_", names(x$imp)[imputed]))
  }
  added <- c(
    list(`_mi_miss` = as.integer(marked_rows(x))),
    unlist(lapply(seq_len(x$m), copies), recursive = FALSE)
  )
  rebuild_frame(add_columns(frame_columns(x$data), added, "wide"), x$data)
}

# The `place` of each column that is imputation `number` of the column `of`. `mi unset` turns
# `_1_bmi` into `bmi_1_`.
wide_copies <- function(names) {
  read <- function(pattern, number, of) {
    place <- grep(pattern, names)
    part <- function(group) sub(pattern, group, names[place])
    new_table(place = place, number = as.integer(part(number)), of = part(of))
  }
  copies <- read("^[Xx]?_([1-9][0-9]{0,3})_(.+)$", "\\1", "\\2")
  if (!any(copies$of %in% names)) {
    copies <- read("^(.+)_([1-9][0-9]{0,3})_$", "\\2", "\\1")
  }
  copies[copies$of %in% names, ]
}

from_wide <- function(x, copies) {
  m <- max(copies$number)
  numbers <- split(copies$number, factor(copies$of, unique(copies$of)))
  for (name in names(numbers)) {
    lacking <- setdiff(seq_len(m), numbers[[name]])
    if (length(lacking)) {
      refuse(
        "data",
        c(
          "{.var {name}} has no column for imputation {lacking[1]} of {m}.",
          i = "Restore {.var {paste0('_', lacking[1], '_', name)}}, or drop that whole imputation."
        )
      )
    }
  }
  all <- frame_columns(x)
  columns <- all[-c(copies$place, match(index_column(x, "marker"), names(all)))]
  collect_imputed(rebuild_frame(columns, x), m, function(k) {
    own <- copies[copies$number == k, ]
    replace(columns, own$of, all[own$place])
  })
}
