# Departures from missing at random: deltas, and indicators of other columns' gaps.

without_delta <- function(rule) {
  rule$controls$delta <- NULL
  rule$method[c("effect", "level")] <- NULL
  rule
}

at_random <- function(rule) {
  if (is_method(rule$method, "reference")) {
    rule$trial$assumption <- rlang::quo("mar")
  }
  if (is.null(rule$controls$delta)) rule else without_delta(rule)
}

# A constant that changes nothing must not change a column's type either. In a grid it must, as all
# points are to have the same model.
without_idle_delta <- function(rule, names) {
  delta <- rule$controls$delta
  if (is.null(delta) || isTRUE(rule$always_delta) || any(names_used(delta) %in% names)) {
    return(rule)
  }
  value <- tryCatch(rlang::eval_tidy(delta), error = function(error) NULL)
  idle <- is_number(value) && value == (rule$method$effect == "scale")
  if (idle) without_delta(rule) else rule
}

# A delta is needed only in its column's gaps.
delta_numbers <- function(values, control, rows) {
  owner <- control$owner
  if (inherits(values, "difftime")) {
    units(values) <- if (inherits(owner$column, "Date")) {
      "days"
    } else {
      attr(owner$column, "units") %||% "secs"
    }
  }
  numbers <- if (column_kind(values) %in% c("number", "logical")) as.double(bare(values)) else NA
  scales <- owner$method$effect == "scale"
  wrong <- rows[!is.finite(numbers) | (scales & numbers <= 0)]
  wrong <- wrong[wrong %in% owner$gaps]
  if (length(wrong)) {
    wanted <- if (scales) "positive number" else "number"
    refuse(
      "delta",
      c(
        "{.code {control$name}} is not a {wanted} in row {wrong[1]}.",
        i = "It must be one wherever {.var {owner$name}} is missing."
      )
    )
  }
  if (is_method(owner$method, "two_part")) exp(numbers) else numbers
}

# In the sampler's terms.
delta_effect <- function(variable, step) {
  method <- step$method
  if (method$effect != "log" || is_method(method, "two_part")) {
    return(list(effect = if (method$effect == "shift") "shift" else "scale"))
  }
  list(
    effect = "linear",
    classes = if (!is.null(method$level)) tilted_classes(variable, step) else numeric()
  )
}

tilted_classes <- function(variable, step) {
  codec <- variable$codec
  level <- as.character(step$method$level)
  labels <- shown_labels(variable$column, codec)
  if (length(level) == 0) {
    return(codec$classes[-1])
  }
  if (!all(level %in% c(labels, codec$labels)) || step$model == "polr") {
    refuse(
      "delta",
      if (step$model == "polr") {
        "{.var {variable$name}} is ordered, so {.arg delta_level} needs {.code ordered = FALSE}."
      } else {
        "{.arg delta_level} must be a category of {.var {variable$name}}: {.or {.val {labels}}}."
      }
    )
  }
  codec$classes[labels %in% level | codec$labels %in% level]
}

# For each column with a delta: its mean over the gaps, and the marginal difference that results.
delta_table <- function(plan, cells) {
  one <- function(step) {
    variable <- plan$variables[[step$target]]
    control <- plan$variables[[variable$controls$delta]]
    deltas <- control$numbers[[1]][variable$gaps]
    deltas <- if (is_method(step$method, "two_part")) log(deltas) else deltas
    seen <- blank_out(variable$numbers[[1]], variable$unfitted)
    drawn <- encode(unlist(cells[[step$target]]), variable$codec)[[1]]
    # Outside a condition nothing is drawn.
    drawn <- if (length(variable$undecided)) drawn[!drawn %in% variable$otherwise] else drawn
    scale <- marginal_scale(variable, step)
    means <- c(scale$mean(stats::na.omit(drawn)), scale$mean(stats::na.omit(seen)))
    new_table(
      column = variable$name,
      delta = if (any(control$gaps %in% variable$gaps)) NA_real_ else mean(deltas),
      marginal = if (scale$name == "ratio") means[1] / means[2] else means[1] - means[2],
      scale = scale$name
    )
  }
  shifted <- Filter(
    function(step) !is.null(plan$variables[[step$target]]$controls$delta),
    plan$steps
  )
  if (length(shifted)) bind_tables(lapply(shifted, one))
}

marginal_scale <- function(variable, step) {
  method <- step$method
  if (method$effect != "log") {
    return(list(name = if (method$effect == "scale") "ratio" else "difference", mean = mean))
  }
  if (!is_method(method, "logit")) {
    amounts <- function(x) if (is_method(method, "count")) x else x[x != 0]
    return(list(name = "log ratio", mean = function(x) log(abs(mean(amounts(x))))))
  }
  # An ordered column's is the mean over its cut points.
  classes <- variable$codec$classes
  sets <- if (step$model == "polr") {
    lapply(classes[-1], function(x) classes[classes >= x])
  } else {
    list(tilted_classes(variable, step))
  }
  log_odds <- function(x) mean(vapply(sets, function(set) stats::qlogis(mean(x %in% set)), 0))
  list(name = "log odds ratio", mean = log_odds)
}

# An indicator serves a model only if both its values occur among the rows that the model learns
# from.
add_indicators <- function(steps, book) {
  targets <- step_targets(steps)
  enter <- function(target) {
    column <- book$variables[[target]]
    number <- length(book$variables) + 1L
    written <- call("missing", as.name(column$name))
    variable <- list(
      name = one_line(written),
      role = "term",
      written = rlang::new_quosure(written),
      sources = number,
      column = replace(logical(book$rows), column$gaps, TRUE),
      gaps = integer(),
      untrained = column$untrained
    )
    book$variables[[number]] <- with_codec(variable, variable$column, integer())
    enter_terms(book, list(number), TRUE)$numbers
  }
  terms <- vapply(targets, enter, 0L)
  extend <- function(step) {
    own <- book$variables[[step$target]]
    fitted <- replace(!is.na(own$numbers[[1]]), c(own$unfitted, own$untrained), FALSE)
    counts <- vapply(book$variables[targets], function(x) sum(fitted[x$gaps]), 0L)
    varies <- pmin(counts, sum(fitted) - counts) >= 5
    if (is.null(own$partners)) replace(step, "terms", list(c(step$terms, terms[varies]))) else step
  }
  lapply(steps, extend)
}
