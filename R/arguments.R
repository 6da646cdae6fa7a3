# Arguments that name columns of the data, or are computed from them.

group_names <- function(quosure, data, label = "groups") {
  given <- tryCatch(rlang::eval_tidy(quosure), error = function(error) NA)
  if (is.null(given)) {
    return(NULL)
  }
  if (rlang::is_formula(given, lhs = FALSE)) {
    quosure <- rlang::quo(c(!!!summands(given[[2]])))
  } else if (is.character(given) && !one_line(rlang::quo_squash(quosure)) %in% names(data)) {
    quosure <- rlang::quo(!!given)
  }
  columns <- named_columns(data)
  names(columns)[pick_columns(quosure, columns, label)]
}

# The columns that a function's dots pick, or all if they are empty.
picked_or_all <- function(picks, data) {
  if (any(nzchar(names(picks)))) {
    refuse_arguments(names(picks), names(formals(sys.function(sys.parent()))))
  }
  if (length(picks) == 0) {
    return(seq_along(data))
  }
  pick_columns(rlang::quo(c(!!!picks)), named_columns(data), call_label("c", picks))
}

# An argument that is an expression of the columns, a formula of one, or a column's name.
data_values <- function(quosure, data, arg) {
  columns <- named_columns(data)
  columns <- columns[!duplicated(names(columns))]
  check_hidden_weights(quosure, names(columns), arg)
  mask <- rlang::as_data_mask(columns)
  # Within `with()`, `.data` is the completed data, which rlang's pronoun would hide.
  if (
    ".data" %in% all.names(quosure) && is.data.frame(get0(".data", rlang::quo_get_env(quosure)))
  ) {
    mask$.data <- get(".data", rlang::quo_get_env(quosure))
  }
  value <- function(quosure) {
    withCallingHandlers(rlang::eval_tidy(quosure, mask), simpleError = function(error) {
      refuse(
        if (arg == "weights") "weights" else "argument",
        "Cannot compute {.arg {arg}}.",
        parent = error
      )
    })
  }
  values <- value(quosure)
  if (rlang::is_formula(values, lhs = FALSE)) {
    value(rlang::as_quosure(values))
  } else if (rlang::is_string(values)) {
    value(as.name(values))
  } else {
    values
  }
}

# A column would otherwise win, silently.
check_hidden_weights <- function(quosure, columns, arg) {
  name <- if (rlang::quo_is_symbol(quosure)) rlang::as_name(quosure)
  if (
    any(name %in% columns) && inherits(get0(name, rlang::quo_get_env(quosure)), "lacuna_weights")
  ) {
    refuse(
      "weights",
      c(
        "{.var {name}} names both a column and estimated weights.",
        i = "Write {.code {arg} = ~{as_code(name)}} for the column, or rename the weights."
      )
    )
  }
}

sampling_weights <- function(quosure, data, arg = "weights") {
  weights <- data_values(quosure, data, arg)
  if (!is.null(weights)) check_weights(weights, nrow(data), arg)
}

check_weights <- function(weights, rows, arg = "weights") {
  if (!column_kind(weights) %in% c("number", "logical") || length(weights) != rows) {
    refuse("weights", "{.arg {arg}} must be a number for each row, as in {.code {arg} = ~w}.")
  }
  weights <- replace(as.double(bare(weights)), missing_rows(weights), NA)
  wrong <- which(!(is.finite(weights) & weights >= 0))
  if (length(wrong)) {
    refuse(
      "weights",
      c(
        "{.arg {arg}} must be zero or more, but is {weights[wrong[1]]} in row {wrong[1]}.",
        i = "Give a row the weight zero to impute it without learning from it."
      )
    )
  }
  weights
}
