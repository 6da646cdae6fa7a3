# Random effects in lme4's notation.

is_bar <- function(expr) rlang::is_call(expr, c("|", "||"))

# The random effects among a formula's summands.
find_bars <- function(expr) {
  if (is_bar(expr)) {
    return(list(expr))
  }
  if (rlang::is_call(expr, c("(", "+", "-")) && any(c("|", "||") %in% all.names(expr))) {
    parts <- if (rlang::is_call(expr, "+", n = 2)) summands(expr) else list(expr[[2]])
    unlist(lapply(parts, find_bars), recursive = FALSE)
  }
}

# Gives a rule its `bars`, each with its `slopes` and the factors that it is `by`. The slopes take
# their place among the predictors.
split_bars <- function(rule) {
  quoted <- function(expr) rlang::quo_set_expr(rule$predictors, expr)
  levels <- function(bar) {
    slopes <- quoted(with_intercept(bar[[2]]))
    lapply(nested_factors(bar[[3]]), function(by) list(slopes = slopes, by = lapply(by, quoted)))
  }
  expr <- rlang::quo_get_expr(rule$predictors)
  rule$bars <- unlist(lapply(find_bars(expr), levels), recursive = FALSE)
  rule$predictors <- quoted(change_summands(expr, function(x) {
    if (is_bar(x)) with_intercept(x[[2]]) else x
  }))
  rule
}

# `a/b:c` gives the sets `a`, and `a`, `b` and `c`.
nested_factors <- function(expr) {
  if (rlang::is_call(expr, "(")) {
    return(nested_factors(expr[[2]]))
  }
  if (!rlang::is_call(expr, c("/", ":"), n = 2)) {
    return(list(list(expr)))
  }
  outer <- nested_factors(expr[[2]])
  inner <- lapply(nested_factors(expr[[3]]), function(by) c(outer[[length(outer)]], by))
  c(if (rlang::is_call(expr, "/")) outer, inner)
}

with_intercept <- function(expr) {
  change_summands(expr, function(x) if (is.numeric(x)) 1 else x)
}

# Applies `change` to what a formula adds. Taking away the intercept is undone.
change_summands <- function(expr, change) {
  if (rlang::is_call(expr, "+", n = 2)) {
    return(Reduce(plus, lapply(summands(expr), change_summands, change)))
  }
  if (rlang::is_call(expr, "-") && is.numeric(expr[[length(expr)]])) {
    return(if (length(expr) == 2) 1 else change_summands(expr[[2]], change))
  }
  if (!rlang::is_call(expr, "(") && !rlang::is_call(expr, "-", n = 2)) {
    return(change(expr))
  }
  expr[[2]] <- change_summands(expr[[2]], change)
  expr
}
