# From a formula and data with gaps to a design, for the functions that fit one model.

# The model frame with every row, and with every kind of gap as `NA`.
open_frame <- function(formula, data, arg = rlang::caller_arg(formula)) {
  terms <- stats::terms(formula, data = plain_frame(named_columns(data)))
  frame_of(terms, blank_columns(data, all.vars(terms)), nrow(data), arg)
}

# Those of some names that are columns, with `NA` in every gap.
blank_columns <- function(data, names) {
  columns <- named_columns(data)[working_names(data) %in% names]
  is_text <- vapply(columns, is.character, NA)
  twice <- names(columns) %in% names(columns)[duplicated(names(columns))]
  # This refuses numbers that were read as text, and the like.
  if (any(is_text | twice)) {
    data_variables(plain_frame(columns[is_text | twice]))
  }
  blank <- function(x) {
    plain <- !is.character(x) && !is.object(x)
    if (plain || !is_flat(x)) x else fill_cells(x, missing_rows(x), NA)
  }
  lapply(columns, blank)
}

frame_of <- function(terms, columns, rows, arg) {
  withCallingHandlers(
    model.frame(
      terms,
      vctrs::new_data_frame(columns, n = as.integer(rows)),
      na.action = stats::na.pass,
      drop.unused.levels = TRUE
    ),
    simpleError = function(error) {
      refuse("formula", "Cannot compute the terms of {.arg {arg}}.", parent = error)
    }
  )
}

# Some rows of a model frame, without the levels that those lack.
frame_rows <- function(frame, rows) {
  if (length(rows) == nrow(frame) && !is.unsorted(rows)) {
    return(frame)
  }
  part <- function(x) {
    x <- if (is.matrix(x)) x[rows, , drop = FALSE] else take_rows(x, rows)
    if (is.factor(x) && any(tabulate(x, nlevels(x)) == 0)) droplevels(x) else x
  }
  vctrs::new_data_frame(lapply(frame, part), n = length(rows), terms = attr(frame, "terms"))
}

frame_matrix <- function(frame) {
  x <- withCallingHandlers(stats::model.matrix(attr(frame, "terms"), frame), error = function(e) {
    refuse("formula", "Cannot make the model's design. Has a factor only one level?", parent = e)
  })
  rownames(x) <- NULL
  x
}

# A design as named columns, none of them infinite.
matrix_columns <- function(x) {
  column <- function(j) check_model_numbers(list(x[, j]), colnames(x)[j], "")[[1]]
  lapply(rlang::set_names(seq_len(ncol(x)), colnames(x)), column)
}

frame_design <- function(frame) matrix_columns(frame_matrix(frame))

# A frame's outcome as numbers, and the trials in each row.
frame_outcome <- function(frame, family) {
  outcome <- frame[[1]]
  classes <- is.factor(outcome) || is.character(outcome)
  values <- if (classes) bare(as_design(outcome)) else outcome
  numbers <- lapply(outcome_numbers(values, outcome, names(frame)[1], family), as.double)
  check_model_numbers(numbers, names(frame)[1], "")
}

# Maximum likelihood on a design, by the code of `pool_glm()`. It has a `flaw` if that fails.
fit_matrix <- function(x, y, link, weights = rep(1, length(y)), offset = NULL) {
  fixed <- function(values) list(values = as.double(values), rows = integer(), imputed = list())
  inputs <- c(unname(matrix_columns(x)), list(y, weights), if (!is.null(offset)) list(offset))
  columns <- lapply(seq_len(ncol(x)), function(j) list(list(variable = j)))
  if (identical(colnames(x)[1], "(Intercept)")) {
    columns[[1]] <- list()
  }
  model <- list(
    variables = lapply(inputs, fixed),
    columns = columns,
    outcome = ncol(x) + 1L,
    weights = ncol(x) + 2L,
    offsets = ncol(x) + 2L + seq_len(!is.null(offset)),
    link = link
  )
  from_rust(.Call(wrap__regress_all, c(model, imputations = 1, threads = 1)))[[1]]
}

check_formula <- function(formula, lhs, example, arg = rlang::caller_arg(formula)) {
  if (!rlang::is_formula(formula, lhs = lhs)) {
    refuse("formula", "{.arg {arg}} must be a formula, such as {.code {example}}.")
  }
  bars <- find_bars(formula[[length(formula)]])
  if (length(bars)) {
    refuse(
      "formula",
      c(
        "{.arg {arg}} cannot have random effects, such as {.code {one_line(bars[[1]])}}.",
        i = "For a mixed model, use {.code pool(with(imp, lme4::lmer(...)))}.",
        i = "If the bar means \"or\", put the term in {.fn I}."
      )
    )
  }
  formula
}

# Stops at the first variable of a frame that has a gap.
check_known <- function(frame, where, remedy) {
  name <- names(frame)[vapply(frame, function(x) anyNA(unclass(x)), NA)][1]
  if (!is.na(name)) {
    row <- which(!stats::complete.cases(frame[[name]]))[1]
    refuse("formula", c("{.var {name}} is missing {where(row)}.", i = remedy), columns = name)
  }
}

# The sums of the rows of `x` in each of `count` groups.
sum_by <- function(x, groups, count) {
  if (length(groups) == count && !is.unsorted(groups, strictly = TRUE)) {
    return(x)
  }
  `dim<-`(from_rust(.Call(wrap__sum_by_group, x, groups, count)), c(count, NCOL(x)))
}
