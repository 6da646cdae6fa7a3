# Variables that R computes from others: derived columns, and expressions in
# formulas. Each is tried on two random fills of its inputs. That shows its type,
# and which of its rows can differ between imputations: those are its gaps.

link <- function(variable, number, quosure, variables, names) {
  variable$quosure <- quosure
  variable$inputs <- match(intersect(names_used(quosure), names), names)
  variable$sources <- unique(c(number, unlist(lapply(variables[variable$inputs], `[[`, "sources"))))
  variable
}

derived_variable <- function(variable, variables, rows) {
  trials <- try_twice(variable, variables, rows)
  if (!is_flat(trials[[1]])) {
    refuse(
      "derive",
      c(
        "{.var {variable$name}} must be one column, not {.obj_type_friendly {trials[[1]]}}.",
        i = "Derive each number, date or category as a column of its own."
      )
    )
  }
  # A column of nothing but `NA` has no type of its own.
  if (is_untyped(variable$column)) {
    variable$column <- fill_cells(trials[[1]], variable$gaps, NA)
  }
  varying <- with_varying_rows(variable, variables, trials)
  variable$by_row <- varying$by_row
  if (is.null(variable$column)) {
    variable$gaps <- varying$gaps
    variable$column <- fill_cells(trials[[1]], variable$gaps, NA)
  } else {
    variable$flagged <- compare_derived(variable, trials[[1]], varying$gaps)
  }
  cells <- lapply(trials, gap_cells, variable = variable)
  if (is.double(cells[[1]])) {
    variable$column <- widen(variable$column)
  }
  variable$trials <- lapply(cells, fill_cells, x = variable$column, rows = variable$gaps)
  variable <- with_codec(variable, variable$trials[[1]], variable$absent, categorical = FALSE)
  if (length(unusable_rows(variable)) || length(variable$codec$classes) > size_limits$levels) {
    variable$unused <- if (length(unusable_rows(variable))) "not_finite" else "identifier"
  }
  variable
}

# The observed cells of a derived column that its formula does not give, and those
# that stand beside an imputed input.
compare_derived <- function(variable, result, varying) {
  observed <- setdiff(seq_len(NROW(result)), c(variable$gaps, variable$absent))
  rows <- setdiff(observed, varying)
  given <- comparable(take_rows(variable$column, rows))
  computed <- take_rows(result, rows)
  differs <- if (is.numeric(given) && !is.null(conform(computed, variable$column))) {
    abs(given - conform(computed, variable$column)) > recording_error(given)
  } else {
    given != comparable(computed)
  }
  list(disagrees = rows[which(differs)], unmatched = intersect(observed, varying))
}

# Half the last decimal that was recorded, and what single precision would lose. A
# value may end in zero by chance, so each counts as having the decimals of most.
recording_error <- function(values) {
  slack <- 1e-6 * abs(values)
  decimals <- Reduce(`+`, lapply(0:8, function(k) abs(values - round(values, k)) > slack))
  slack + 0.5 / 10^pmax(decimals, stats::quantile(decimals, 0.25, type = 1, names = FALSE))
}

term_variable <- function(quosure, variables, rows, names) {
  variable <- list(name = one_line(rlang::quo_squash(quosure)), role = "term")
  variable$untrained <- variables[[1]]$untrained
  variable <- link(variable, length(variables) + 1L, quosure, variables, names)
  # Fixes knots, centres and the like, as `predict()` does for a fitted model.
  trained <- seq_len(rows - length(variable$untrained))
  inputs <- trial_inputs(variable, variables, 1)
  if (length(variable$untrained)) {
    inputs <- lapply(inputs, take_rows, trained)
  }
  first <- suppressWarnings(evaluate_rows(variable, inputs, length(trained), 1))
  expr <- rlang::quo_get_expr(quosure)
  if (is.call(expr)) {
    variable$quosure <- rlang::quo_set_expr(quosure, stats::makepredictcall(first, expr))
  }
  variable$trials <- try_twice(variable, variables, rows)
  variable <- with_varying_rows(variable, variables, variable$trials)
  variable$column <- variable$trials[[1]]
  variable <- with_codec(
    variable,
    variable$column,
    integer(),
    if (length(variable$gaps)) FALSE else NA
  )
  check_finite(variable, unusable_rows(variable))
  variable
}

try_twice <- function(variable, variables, rows) {
  lapply(1:2, function(trial) {
    suppressWarnings(evaluate(variable, trial_inputs(variable, variables, trial), rows, trial))
  })
}

trial_inputs <- function(variable, variables, trial) {
  inputs <- variables[variable$inputs]
  columns <- Map(trial_column, inputs, trial, 2L * variable$inputs + trial)
  c(rlang::set_names(columns, variable_names(inputs)), variable$fixed)
}

trial_column <- function(variable, trial, seed) {
  if (variable$role != "impute") {
    return(variable$trials[[trial]] %||% variable$column)
  }
  seen <- blank_out(rough_numbers(variable), c(variable$untrained, variable$unfitted))
  seen <- seen[!is.na(seen)]
  picks <- with_seed(seed, sample.int(max(length(seen), 1), length(variable$gaps), TRUE))
  column <- fill_cells(variable$column, variable$gaps, decode(seen[picks], variable$codec))
  fill_cells(column, utils::head(variable$undecided, 1), variable$otherwise)
}

# The training rows get the values that they would have alone.
evaluate <- function(variable, columns, rows, seed) {
  result <- evaluate_rows(variable, columns, rows, seed)
  if (length(variable$untrained) == 0 || !is_flat(result)) {
    return(result)
  }
  trained <- seq_len(rows - length(variable$untrained))
  alone <- evaluate_rows(variable, lapply(columns, take_rows, trained), length(trained), seed)
  # One value for all rows, such as a column's maximum, is the training rows' too.
  if (vctrs::vec_unique_count(result) == 1) {
    return(take_rows(alone, c(trained, rep(1L, length(variable$untrained)))))
  }
  result <- make_room(result, alone)
  fill_cells(result, trained, conform(alone, result))
}

evaluate_rows <- function(variable, columns, rows, seed) {
  result <- withCallingHandlers(
    with_seed(seed, rlang::eval_tidy(variable$quosure, columns)),
    error = function(error) {
      refuse("expression", "Cannot compute {.var {variable$name}}.", parent = error)
    }
  )
  if (is.atomic(result) && length(result) == 1 && rows > 1) {
    result <- repeat_column(result, rows)
  }
  if (NROW(result) != rows) {
    refuse(
      "expression",
      c(
        "{.var {variable$name}} gave {NROW(result)} value{?s} for {rows} row{?s}.",
        i = "It must give one value for each row."
      )
    )
  }
  result
}

# Usually the rows in which an input has a gap. An expression that is random, or
# that looks across rows as `rank(x)` does, can change in any row.
with_varying_rows <- function(variable, variables, trials) {
  inputs <- variables[variable$inputs]
  gaps <- sort(unique(unlist(lapply(inputs, `[[`, "gaps")))) %||% integer()
  others <- setdiff(seq_len(NROW(trials[[1]])), gaps)
  steady <- same_values(take_rows(trials[[1]], others), take_rows(trials[[2]], others))
  own_rows <- steady && (length(gaps) == 0 || works_by_row(variable, variables, trials[[1]]))
  variable$by_row <- own_rows && !any(vapply(inputs, function(x) isFALSE(x$by_row), NA))
  variable$gaps <- if (own_rows) gaps else seq_len(NROW(trials[[1]]))
  variable
}

# Whether rows give the same result when they are taken out of the data.
works_by_row <- function(variable, variables, result) {
  columns <- trial_inputs(variable, variables, 1)
  distinct <- utils::head(vctrs::vec_unique_loc(comparable(result)), 4)
  agrees <- function(rows) {
    alone <- suppressWarnings(evaluate_rows(
      variable,
      lapply(columns, take_rows, rows),
      length(rows),
      1
    ))
    same_values(alone, take_rows(result, rows))
  }
  subsets <- c(lapply(distinct, rep, 2), list(seq_len(ceiling(NROW(result) / 2))))
  tryCatch(all(vapply(subsets, agrees, NA)), error = function(error) FALSE)
}

comparable <- function(x) {
  if (is.factor(x)) {
    as.character(x)
  } else if (NCOL(x) > 1) {
    matrix(bare(x), nrow(x))
  } else {
    bare(x)
  }
}

same_values <- function(a, b) {
  isTRUE(all.equal(comparable(a), comparable(b), tolerance = 1e-12))
}

# A result's values in the variable's gaps, in the variable's own type.
gap_cells <- function(result, variable) own_cells(take_rows(result, variable$gaps), variable)

own_cells <- function(values, variable) {
  if (column_kind(variable$column) == "matrix") {
    return(values)
  }
  conform(values, variable$column) %||% refuse_misfit(values, variable)
}

refuse_misfit <- function(values, variable) {
  if (is.factor(variable$column)) {
    new <- utils::head(setdiff(as.character(values), c(levels(variable$column), NA)), 3)
    refuse(
      "expression",
      c(
        "{.var {variable$name}} gave {.val {new}}, which {?is/are} not among its levels.",
        i = "State all levels or breaks in the expression, or add them to the column."
      )
    )
  }
  refuse(
    "expression",
    c(
      "{.var {variable$name}} holds {typeof(variable$column)} values.",
      x = "Its expression gave {.obj_type_friendly {values}}.",
      i = "Convert one to the type of the other."
    )
  )
}

unusable_rows <- function(variable) {
  finite <- Reduce(`&`, lapply(variable$numbers, is.finite))
  # A new row's category may be unknown to the codec, which does no harm.
  novel <- if (variable$codec$kind == "text") variable$untrained
  setdiff(which(!finite), c(variable$absent, novel))
}

check_finite <- function(variable, rows) {
  if (length(rows)) {
    refuse(
      "expression",
      c(
        "{.var {variable$name}} is a predictor, but is missing or infinite in row {rows[1]}.",
        i = "Rewrite it to give a value in every row.",
        i = "{.fn by_pmm} keeps an imputed input within its observed range."
      )
    )
  }
}

# Each computed variable has more sources than any of its inputs.
computed_order <- function(variables) {
  computed <- variable_roles(variables) %in% c("derive", "control", "term")
  computed <- which(computed & gap_counts(variables) > 0)
  computed[order(lengths(lapply(variables[computed], `[[`, "sources")))]
}
