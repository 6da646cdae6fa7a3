# Conditions, bounds, exposures and deltas are computed variables too, with the role
# "control". A column lists its own in `controls`, by their numbers.

# Adds the control for one argument of a column's rule. Controls stand after all
# the columns, which have the given `names`.
add_control <- function(variables, number, argument, quosure, names) {
  owner <- variables[[number]]
  # Columns share a condition, but a bound is on its own column's scale.
  same <- function(x) identical(x$quosure, quosure) && x$role == "control"
  shared <- if (argument == "when") variables
  place <- Position(same, shared, nomatch = max(length(variables), length(names)) + 1L)
  if (place > length(variables)) {
    control <- list(
      name = sprintf("%s = %s", argument, one_line(rlang::quo_squash(quosure))),
      role = "control",
      argument = argument,
      owner = list(
        name = owner$name,
        method = owner$rule$method,
        gaps = owner$gaps,
        column = take_rows(owner$column, 0),
        codec = owner$codec
      ),
      fixed = if (owner$name %in% names_used(quosure)) observed_column(owner),
      untrained = owner$untrained,
      unused = "control",
      codec = list(kind = "number", type = "double")
    )
    control <- link(control, place, quosure, variables, replace(names, number, NA))
    variables[[place]] <- tried_control(control, variables, NROW(owner$column))
  }
  variables[[number]]$controls[[argument]] <- place
  variables
}

# What a column's own name stands for in its bounds.
observed_column <- function(variable) {
  empty <- c(variable$gaps, variable$absent, variable$filled)
  rlang::set_names(list(fill_cells(variable$column, empty, NA)), variable$name)
}

tried_control <- function(control, variables, rows) {
  trials <- try_twice(control, variables, rows)
  control <- with_varying_rows(control, variables, trials)
  control$numbers <- list(control_numbers(trials[[1]], control))
  if (control$argument == "when" && !control$by_row) {
    refuse(
      "condition",
      c(
        "{.code {control$name}} is random, or looks across the rows of an imputed column.",
        i = "Write any cut-off as a number, and put any outside vector in the data."
      )
    )
  }
  control
}

# A control's values as the sampler takes them. They belong to the given `rows`.
control_numbers <- function(values, control, rows = seq_along(values)) {
  switch(
    control$argument,
    when = as.double(condition_values(values, control) %in% TRUE),
    exposure = exposure_numbers(values, control, rows),
    delta = delta_numbers(values, control, rows),
    bound_numbers(values, control)
  )
}

condition_values <- function(values, control) {
  binary <- column_kind(values) == "number" && all(bare(values) %in% c(0, 1, NA))
  if (column_kind(values) != "logical" && !binary) {
    refuse(
      "condition",
      c(
        "{.code {control$name}} must give {.code TRUE} or {.code FALSE}.",
        x = "It gave {.obj_type_friendly {values}}.",
        i = "Write a comparison without quotes around it, such as {.code smokes == \"yes\"}."
      )
    )
  }
  as.logical(bare(values))
}

exposure_numbers <- function(values, control, rows) {
  numbers <- if (column_kind(values) == "number") as.double(bare(values)) else NA
  wrong <- which(!(is.finite(numbers) & numbers >= 0))
  if (length(wrong)) {
    refuse(
      "exposure",
      c(
        "{.code {control$name}} is not a number of zero or more in row {rows[wrong[1]]}.",
        i = "Give the exposure itself, not its logarithm, and let its gaps be imputed."
      )
    )
  }
  numbers
}

bound_numbers <- function(values, control) {
  owner <- control$owner
  bounds <- conform_bound(values, owner$column)
  if (is.null(bounds)) {
    refuse(
      "bounds",
      c(
        "{.code {control$name}} cannot bound {.var {owner$name}}.",
        x = "It gave {.obj_type_friendly {values}}.",
        i = "Give {if (is.factor(owner$column)) 'one of its levels' else 'values of its type'}."
      )
    )
  }
  bound_to_scale(bounds, owner$codec$scale, if (control$argument == "lower") -1 else 1)
}

# The imputed columns that some variables are computed from, or are.
imputed_inputs <- function(numbers, variables) {
  each <- function(number) {
    variable <- variables[[number]]
    if (variable$role == "impute") number else imputed_inputs(variable$inputs, variables)
  }
  unique(unlist(lapply(numbers, each))) %||% integer()
}

# A variable's values in some `rows`, given a function for those of the imputed columns.
recompute <- function(number, variables, rows, imputed) {
  variable <- variables[[number]]
  if (variable$role == "impute") {
    return(imputed(number))
  }
  if (length(variable$gaps) == 0 && variable$role != "control") {
    return(take_rows(variable$column, rows))
  }
  inputs <- lapply(variable$inputs, recompute, variables, rows, imputed)
  names(inputs) <- variable_names(variables[variable$inputs])
  inputs <- c(inputs, lapply(variable$fixed, take_rows, rows))
  result <- evaluate_rows(variable, inputs, length(rows), 1)
  if (variable$role == "control") {
    return(result)
  }
  if (variable$role == "term") {
    return(if (is.double(result) && !is.object(result)) result else own_cells(result, variable))
  }
  open <- which(rows %in% variable$gaps)
  fill_cells(take_rows(variable$column, rows), open, own_cells(take_rows(result, open), variable))
}
