# Stops with every column that cannot be used as it is, each with its remedy.
check_columns <- function(variables, can_leave = TRUE) {
  names <- variable_names(variables)
  twice <- unique(names[duplicated(names)])
  problems <- lapply(variables, column_problem)
  faulty <- lengths(problems) > 0
  if (length(twice) == 0 && !any(faulty)) {
    return(invisible())
  }
  renames <- vapply(
    twice,
    function(name) {
      say(
        "{.var {name}} names more than one column. Rename all but one, as {.fn make.unique} does."
      )
    },
    ""
  )
  # No-break spaces keep a name on one line, so that it can be pasted.
  to_leave <- toString(gsub(" ", "\u00a0", as_code(setdiff(names[faulty], twice)), fixed = TRUE))
  columns <- union(twice, names[faulty])
  refuse(
    "columns",
    c(
      "{length(columns)} column{?s} cannot be used as {?it is/they are}.",
      as_bullets(c(renames, unlist(problems)), "x"),
      if (nzchar(to_leave) && can_leave) {
        c(
          i = "To go on without {cli::qty(columns)}{?it/them}, add to the call:",
          " " = "leave({to_leave})"
        )
      }
    ),
    columns = columns
  )
}

column_problem <- function(variable) {
  if (variable$role %in% c("leave", "derive")) {
    return(NULL)
  }
  checks <- list(
    unfit_type,
    too_few_observed,
    infinite_values,
    numbers_as_text,
    free_text,
    near_twins,
    too_many_levels,
    unfit_method
  )
  for (check in checks) {
    problem <- check(variable)
    if (!is.null(problem)) {
      return(paste(say("{.var {variable$name}}"), problem))
    }
  }
}

unfit_type <- function(variable) {
  if (variable$codec$kind %in% c("matrix", "other") && variable$role == "impute") {
    say(
      "has gaps, and is {.obj_type_friendly {variable$column}}.",
      "Convert it to plain columns of numbers, dates, text or factors."
    )
  }
}

too_few_observed <- function(variable) {
  seen <- NROW(variable$column) - length(variable$gaps) - length(variable$absent)
  if (variable$role == "impute" && seen < 2 && !is_method(variable$rule$method, "interval")) {
    say("has {cli::no(seen)} observed value{?s}, too few to learn from. Drop it.")
  }
}

infinite_rows <- function(x) {
  seen <- column_summaries(list(x))
  if (seen$least == -Inf || seen$greatest == Inf) which(is.infinite(x))
}

infinite_values <- function(variable) {
  rows <- unlist(lapply(variable$numbers, infinite_rows))
  if (length(rows)) {
    say(
      "has {length(rows)} infinite value{?s}, the first in row {rows[1]}.",
      "Set them to {.code NA}, or mend the step that made them, such as {.code log(0)}."
    )
  }
}

too_many_levels <- function(variable) {
  levels <- length(variable$codec$classes)
  used <- is.na(variable$unused) || variable$role == "impute"
  if (used && levels > size_limits$levels) {
    say(
      "has {count_of(levels)} categories,",
      "and the limit is {count_of(size_limits$levels)}. Group them."
    )
  }
}

unfit_method <- function(variable) {
  if (variable$role == "impute") method_misfit(variable$rule, variable$codec)
}
