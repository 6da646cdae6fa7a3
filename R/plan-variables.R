# A variable's `role` is "impute", "observed" (nothing to fill), "leave",
# "derive", "control" or "term". `sources` are its own number and those of all that
# it is computed from or gated by. `unused` says why it is no default predictor.
column_variable <- function(column, number, name, rule, cells, untrained) {
  rows <- cells$rows
  if (is_method(rule$method, "joint_normal")) {
    rule <- member_rule(rule, name, column, c(rows, untrained))
  }
  if (is_method(rule$method, "multilevel")) {
    rule <- level_rule(rule, column, c(rows, untrained))
  }
  role <- if (is.null(rule) || rule$role == "method") "impute" else rule$role
  if (role == "impute" && all(cells$kept)) {
    role <- "observed"
  }
  if (is_method(rule$method, "interval") && is_untyped(column)) {
    column <- as.double(column)
  }
  widened <- role == "impute" && draws_fractions(rule$method) && !is.factor(column)
  variable <- list(
    name = name,
    role = role,
    rule = rule,
    column = if (widened) widen(column) else column,
    gaps = if (role == "leave") integer() else rows[!cells$kept],
    absent = if (role == "leave") rows else rows[cells$kept],
    blanks = if (role != "leave") rows[cells$codes == "blank" & !cells$kept],
    untrained = untrained,
    sources = number
  )
  with_codec(variable, variable$column, rows, wants_classes(rule$method))
}

with_codec <- function(variable, column, missing_rows, categorical = NA) {
  variable$codec <- learn_codec(column, c(missing_rows, variable$untrained), categorical)
  variable$numbers <- encode(column, variable$codec, missing_rows)
  variable$unused <- if (variable$role == "leave") "left" else why_unused(variable)
  variable
}

why_unused <- function(variable) {
  empties <- length(variable$absent) > 0 || isTRUE(variable$closes)
  if (variable$codec$kind == "other") {
    "type"
  } else if (length(variable$codec$classes) == 1 && !empties) {
    "constant"
  } else if (is_identifier(variable)) {
    "identifier"
  } else {
    NA_character_
  }
}

trained_numbers <- function(variable) {
  numbers <- variable$numbers[[1]]
  if (length(variable$untrained)) numbers[-variable$untrained] else numbers
}

# The numbers, with a value from each gap's interval where there is one.
rough_numbers <- function(variable) {
  numbers <- variable$numbers[[1]]
  if (is.null(variable$rough)) numbers else replace(numbers, variable$gaps, variable$rough)
}

is_identifier <- function(variable) {
  codec <- variable$codec
  if (codec$kind == "number" && is.null(codec$classes)) {
    given <- !variable$role %in% c("derive", "term")
    return(given && is_serial_number(variable$name, trained_numbers(variable)))
  }
  codec$kind %in% c("text", "factor") && !codec$ordered && mostly_single(variable)
}

class_counts <- function(variable) {
  classes <- variable$codec$classes
  tabulate(match(trained_numbers(variable), classes), length(classes))
}

mostly_single <- function(variable) {
  counts <- class_counts(variable)
  length(counts) > 2 && sum(counts == 1) > sum(counts) / 2
}

# Distinct whole numbers could as well be years or incomes, so the name must agree.
is_serial_number <- function(name, values) {
  is_named_like_id(name) && !anyNA(values) && all(values == round(values)) && !anyDuplicated(values)
}

is_named_like_id <- function(names) {
  grepl("(^|[._ ])(id|Id|ID)($|[._ ])|[a-z](Id|ID)$", names, useBytes = TRUE)
}

variable_names <- function(variables) vapply(variables, `[[`, "", "name")

variable_columns <- function(variables) {
  rlang::set_names(lapply(variables, `[[`, "column"), variable_names(variables))
}

variable_roles <- function(variables) vapply(variables, `[[`, "", "role")

gap_counts <- function(variables) lengths(lapply(variables, `[[`, "gaps"))

# Among the first `width` variables, those that some others are or are computed from.
columns_read <- function(numbers, variables, width) {
  c(numbers[numbers <= width], unlist(lapply(variables[numbers[numbers > width]], `[[`, "inputs")))
}

term_expression <- function(variable) {
  if (variable$role == "term") rlang::quo_squash(variable$written) else as.name(variable$name)
}
