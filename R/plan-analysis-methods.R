# The methods that an analysis model's columns get.

# The default methods of the covariates and the outcome.
analysis_step <- function(step, book) {
  analysis <- book$analysis
  variable <- book$variables[[step$target]]
  if (step$target %in% analysis$drawn) {
    check_covariate(variable, step, book)
  }
  if (!is.null(variable$rule$method) || length(variable$codec$classes) == 1) {
    return(step)
  }
  part <- names(analysis$response)[match(step$target, analysis$response)]
  method <- if (step$target %in% analysis$drawn) {
    covariate_method(variable)
  } else if (step$target %in% analysis$outcomes && !is.na(part)) {
    outcome_method(step$target, part, book)
  }
  if (is.null(method)) step else with_method(step, method, book)
}

with_method <- function(step, method, book) {
  variable <- book$variables[[step$target]]
  values <- fitted_values(variable)
  if ((is_method(method, "normal") || isTRUE(method$free)) && all(values == round(values))) {
    book$variables[[step$target]]$codec$scale <- list(unit = 1)
  }
  if (is_method(method, "survival")) {
    own <- term_sources(book$analysis$response[c("time", "status")], book$variables)
    step$terms <- Filter(function(k) !any(book$terms[[k]]$sources %in% own), step$terms)
  }
  step$method <- settle_method(method, variable$codec)
  step$model <- model_name(step$method, length(values), TRUE)
  step
}

observed_numbers <- function(variable) {
  values <- blank_out(variable$numbers[[1]], c(variable$unfitted, variable$untrained))
  values[!is.na(values)]
}

has_few_values <- function(values) vctrs::vec_unique_count(values) <= 10

# Whether normal draws would give values that the column cannot have: it has few, or it is never
# negative and a hundredth of them would be.
suits_no_normal <- function(values) {
  has_few_values(values) || (min(values) >= 0 && mean(values) < 2.33 * stats::sd(values))
}

covariate_method <- function(variable) {
  if (is.null(variable$codec$classes)) {
    few <- has_few_values(observed_numbers(variable))
    c((if (few) by_logit(. ~ ., ordered = TRUE) else by_normal(. ~ .))$method, free = TRUE)
  }
}

outcome_method <- function(target, part, book) {
  analysis <- book$analysis
  variable <- book$variables[[target]]
  values <- fitted_values(variable)
  if (analysis$family == "cox") {
    plain <- all(analysis$outcomes %in% analysis$response)
    return(if (plain) list(name = "survival"))
  }
  if (analysis$family == "poisson" && all(values == round(values))) {
    if (!is.null(analysis$offset)) {
      exposure <- rlang::quo_set_expr(
        analysis$offset,
        call("exp", rlang::quo_get_expr(analysis$offset))
      )
      number <- enter_variable(book, exposure)
      book$variables[[target]]$controls$exposure <- number
    }
    return(by_count(. ~ .)$method)
  }
  if (analysis$family == "gaussian" && !suits_no_normal(observed_numbers(variable))) {
    by_normal(. ~ .)$method
  }
}

check_covariate <- function(variable, step, book) {
  rule <- variable$rule
  usable <- is.null(rule$method) || is_method(rule$method, "normal", "logit", "multilevel")
  if (!usable || !is.null(rule$controls$delta) || isTRUE(rule$method$truncated)) {
    refuse(
      "analysis",
      c(
        "{.var {variable$name}} is a covariate of the analysis, and has {.code {rule$label}}.",
        i = "Give it no rule, or {.or {.fn {c('by_normal', 'by_logit', 'by_multilevel')}}}.",
        i = "It can have bounds and a condition, but no {.arg delta} or truncated fit."
      )
    )
  }
  own <- outcome_parts(book$analysis$response)
  twice <- intersect(unlist(lapply(book$terms[step$terms], `[[`, "variables")), own)
  if (length(twice)) {
    refuse(
      "analysis",
      c(
        "The analysis model already relates {.var {variable$name}} to the outcome.",
        i = "Take {.var {variable_names(book$variables[twice])}} out of {.code {rule$label}}."
      )
    )
  }
}
