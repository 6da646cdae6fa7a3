step_targets <- function(steps) vapply(steps, `[[`, 0L, "target")

# From most to least observed, wave by wave, after any columns that `order` puts first.
order_steps <- function(models, order) {
  variables <- models$variables
  targets <- step_targets(models$steps)
  gaps <- vapply(variables[targets], function(x) length(x$gaps) - sum(x$gaps %in% x$untrained), 0)
  wave <- models$wave[targets] %||% rep(NA, length(targets))
  # An analysis model's outcome follows its covariates, and a time its status.
  last <- match(targets, models$analysis$outcomes, 0L)
  usual <- targets[base::order(last, wave, gaps, targets, na.last = FALSE)]
  names <- variable_names(variables)[!variable_roles(variables) %in% c("term", "control")]
  wanted <- union(intersect(given_order(order, usual, names), targets), usual)
  models$steps[match(after_inputs(wanted, variables), targets)]
}

# A column comes right after the filters of its condition, or after a column that
# shares its donor, so that no other step sees them out of step. It also waits for
# what its bounds use, unless those wait for it.
after_inputs <- function(waiting, variables) {
  if (all(lengths(lapply(variables, function(x) c(x$controls, x$partners))) == 0)) {
    return(waiting)
  }
  filters <- lapply(variables, function(x) imputed_inputs(x$controls$when, variables))
  inputs <- lapply(variables, function(x) imputed_inputs(unlist(x$controls), variables))
  free <- function(needs) {
    setdiff(waiting, rep(seq_along(needs), lengths(needs))[unlist(needs) %in% waiting])
  }
  done <- integer()
  while (length(waiting)) {
    ready <- free(inputs)
    ready <- if (length(ready)) ready else free(filters)
    partners <- intersect(ready, if (length(done)) variables[[done[length(done)]]]$partners)
    done <- c(done, c(partners, ready[lengths(filters[ready]) > 0], ready)[1])
    waiting <- setdiff(waiting, done)
  }
  done
}

given_order <- function(order, usual, names) {
  if (rlang::is_string(order) && !order %in% names) {
    keyword <- switch(
      order,
      monotone = usual,
      revmonotone = rev(usual),
      roman = sort(usual),
      arabic = rev(sort(usual))
    )
    if (!is.null(keyword)) {
      return(keyword)
    }
  }
  places <- if (is.numeric(order)) {
    match(order, seq_along(names))
  } else {
    match(as.character(order), names)
  }
  if (anyNA(places)) {
    refuse(
      "argument",
      c(
        "{.arg visitSequence} must name columns, not {.val {order[is.na(places)]}}.",
        i = did_you_mean(as.character(order[is.na(places)][1]), names)
      )
    )
  }
  if (anyDuplicated(places)) {
    refuse(
      "argument",
      "{.arg visitSequence} must name {.var {names[places[anyDuplicated(places)]]}} only once."
    )
  }
  places
}

# For each term, the step of the starting fill after which it has all its values.
ready_after <- function(plan) {
  filled <- integer(length(plan$variables))
  filled[step_targets(plan$steps)] <- seq_along(plan$steps)
  vapply(plan$terms, function(term) max(filled[term$sources]), 0L)
}

# The starting fill imputes each column from those before it. Sweeps add nothing
# if no model looks ahead, or if the pattern is monotone: then what a model
# looks ahead to is never observed in the rows that it fills.
takes_one_pass <- function(plan) {
  # These learn from their own draws.
  if (any(vapply(plan$steps, function(x) !is.null(x$analysis) || x$model == "cox", NA))) {
    return(FALSE)
  }
  ahead <- lapply(seq_along(plan$steps), function(k) {
    terms <- plan$steps[[k]]$terms
    terms[plan$ready[terms] > k]
  })
  # Bounds, conditions and clusters tell of a gap's value, so its row is not wholly missing.
  targets <- step_targets(plan$steps)
  controls <- lapply(plan$variables[targets], function(x) unlist(x$controls))
  waits <- function(k) any(imputed_inputs(controls[[k]], plan$variables) %in% targets[-seq_len(k)])
  if (any(vapply(which(lengths(controls) > 0), waits, NA))) {
    return(FALSE)
  }
  # A function written for mice is not called until all its predictors are filled.
  for_mice <- vapply(plan$steps, function(step) !is.null(step$method[["mice_name"]]), NA)
  telling <- any(names(unlist(controls)) != "delta") || any(for_mice) || length(plan$clusters) > 0
  all(lengths(ahead) == 0) || (!telling && is_monotone(plan) && loses_nothing(plan, ahead))
}

is_monotone <- function(plan) {
  varying <- Filter(
    function(x) length(x$codec$classes) != 1,
    plan$variables[step_targets(plan$steps)]
  )
  # A derived column counts too, as it may be observed where its inputs are not.
  derived <- Filter(function(x) x$role == "derive" && is.na(x$unused), plan$variables)
  covers <- function(outer, inner) all(inner$gaps %in% outer$gaps)
  follows <- function(k) covers(varying[[k + 1]], varying[[k]])
  covers_inputs <- function(x) all(vapply(plan$variables[x$inputs], covers, NA, outer = x))
  is.na(Position(Negate(follows), seq_along(varying[-1]))) &&
    all(vapply(derived, covers_inputs, NA))
}

# A later column can also pass on what its own model knows. Nothing is lost if
# the earlier model reads those same columns itself.
loses_nothing <- function(plan, ahead) {
  sources <- lapply(plan$terms, `[[`, "sources")
  columns <- variable_roles(plan$variables) %in% c("impute", "observed")
  targets <- step_targets(plan$steps)
  later <- integer()
  for (k in rev(seq_along(plan$steps))) {
    own <- unique(unlist(sources[plan$steps[[k]]$terms]))
    missed <- setdiff(later, c(own, targets[k:length(targets)]))
    if (length(ahead[[k]]) && any(columns[missed])) {
      return(FALSE)
    }
    later <- union(later, own)
  }
  TRUE
}
