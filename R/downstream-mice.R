# Living beside the mice package.

guard_message <- paste(
  "mice cannot continue these chains, as it lacks the rules or methods that lacuna used.",
  "Use lacuna::impute_more(), or lacuna::impute_new() for new rows."
)

continuation_guard <- sprintf('stop("%s", call. = FALSE)', guard_message)

# `mice::mice.mids()` is not generic, but it evaluates `post` after each draw, even where lacuna is
# not loaded. It looks up `calltype` before the draw, which could fail with a less helpful error.
guard_chains <- function(x) {
  x$post[] <- continuation_guard
  class(x$calltype) <- "lacuna_calltype"
  x
}

#' @export
`[[.lacuna_calltype` <- function(x, ...) {
  if (is_from(sys.function(sys.parent()), "mice")) {
    refuse("continue", guard_message)
  }
  NextMethod()
}

# Whether mice's fields say all that there is to the models.
mice_can_continue <- function(plan) {
  setup <- plan$setup
  special <- c(setup$groups, setup$hidden, setup$keep_missing, setup$where)
  roles <- variable_roles(plan$variables)
  length(special) == 0 &&
    !isTRUE(setup$indicators) &&
    !has_sampling_weights(setup) &&
    plan$frozen == 0 &&
    all(vapply(setup$rules, `[[`, "", "role") %in% c("method", "leave", "derive", "waves")) &&
    all(vapply(plan$variables[roles != "leave"], is_plain_variable, NA)) &&
    all(vapply(plan$steps, is_plain_step, NA, plan$variables))
}

# mice computes a passive column from the rows with gaps alone, and without the rule's objects.
is_plain_variable <- function(variable) {
  column <- variable$column
  switch(
    variable$role,
    impute = is.factor(column) || (is.numeric(column) && !is.object(column)),
    derive = ,
    term = isTRUE(variable$by_row) && length(named_objects(variable$quosure, NULL)) == 0,
    observed = TRUE,
    FALSE
  )
}

is_plain_step <- function(step, variables) {
  variable <- variables[[step$target]]
  step_method_name(step) %in%
    names(one_level_methods) &&
    length(variable$controls) == 0 &&
    length(variable$rule$controls) == 0 &&
    is.null(step$method$scale) &&
    (is.factor(variable$column) || !is_method(step$method, "logit") || is_indicator(variable))
}

is_indicator <- function(variable) all(variable$codec$classes %in% 0:1)

# Base R would bind the fields of the list.
#' @export
cbind.lacuna_mids <- function(...) {
  binder("cbind", ..1)(...)
}

#' @export
rbind.lacuna_mids <- function(...) {
  binder("rbind", ..1)(...)
}

binder <- function(name, first) {
  if (!inherits(first, "mids") || !requireNamespace("mice", quietly = TRUE)) {
    refuse(
      "argument",
      c(
        "{.fn {name}} needs the imputations first, and the mice package.",
        i = "Or bind to {.code complete(imp, \"long\", TRUE)}, and use {.fn as_imputed}."
      )
    )
  }
  getExportedValue("mice", name)
}
