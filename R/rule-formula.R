# The right side of a formula as a list of terms. A term is the ascending
# numbers of the variables that it multiplies. `dot` holds the terms for `.`,
# and `variable()` gives the number for a column or an expression.
expand_terms <- function(expr, dot, variable) {
  if (is.symbol(expr)) {
    return(if (identical(expr, quote(.))) dot else list(variable(expr)))
  }
  if (is.numeric(expr) && identical(as.double(expr), 1)) {
    return(list())
  }
  check_term(expr)
  if (!rlang::is_call(expr, c("(", "+", "-", ":", "*", "^", "/", "%in%"))) {
    return(list(variable(expr)))
  }
  side <- function(k) expand_terms(expr[[k]], dot, variable)
  operator <- as.character(expr[[1]])
  if (length(expr) == 2) {
    return(if (operator == "-") list() else side(2))
  }
  if (operator == "+") {
    return(unique(unlist(lapply(summands(expr), expand_terms, dot, variable), FALSE)) %||% list())
  }
  left <- side(2)
  if (operator == "^") {
    return(raise_terms(left, expr[[3]]))
  }
  combine_terms(operator, left, side(3))
}

plus <- function(left, right) call("+", left, right)

# A loop, as a long sum is nested too deep for recursion.
summands <- function(expr) {
  parts <- list()
  while (is.call(expr) && length(expr) == 3 && identical(expr[[1]], quote(`+`))) {
    parts[[length(parts) + 1]] <- expr[[3]]
    expr <- expr[[2]]
  }
  c(list(expr), rev(parts))
}

combine_terms <- function(operator, left, right) {
  all_of <- function(terms) list(sort(unique(unlist(terms))))
  switch(
    operator,
    "-" = if (length(left)) left[!vctrs::vec_in(left, right)] else left,
    ":" = cross_terms(left, right),
    "*" = unique(c(left, right, cross_terms(left, right))),
    "/" = unique(c(left, cross_terms(all_of(left), right))),
    "%in%" = cross_terms(left, all_of(right))
  )
}

cross_terms <- function(left, right) {
  check_design_width(length(left) * length(right) / 4, "An interaction", at_least = TRUE)
  pairs <- expand.grid(right = seq_along(right), left = seq_along(left))
  unique(Map(function(a, b) sort(union(a, b)), left[pairs$left], right[pairs$right]))
}

raise_terms <- function(terms, power) {
  if (!is_number(power) || !power %in% 1:9) {
    refuse(
      "formula",
      c(
        "In a formula, {.code ^} crosses terms, and takes a small whole number.",
        i = "For a power of a column, write {.code I(x^2)}."
      )
    )
  }
  Reduce(function(raised, k) combine_terms("*", raised, terms), seq_len(power - 1), terms)
}

check_term <- function(expr) {
  drops_intercept <- rlang::is_call(expr, "-") && is.numeric(expr[[length(expr)]])
  if (drops_intercept || identical(expr, 0)) {
    refuse(
      "formula",
      c(
        "Every imputation model has an intercept.",
        i = "Remove the {.code - 1} or {.code 0} from the formula."
      )
    )
  }
  if (!is.language(expr) || rlang::is_call(expr, c("|", "||", "offset", "~"))) {
    refuse(
      "formula",
      c(
        "{.code {one_line(expr)}} cannot be a predictor.",
        i = "Name columns without quotes, and wrap arithmetic or logic in {.fn I}.",
        i = if (is_bar(expr)) "For random effects, use {.fn by_multilevel}."
      )
    )
  }
}

term_keys <- function(terms) {
  keys <- character(length(terms))
  single <- lengths(terms) == 1
  keys[single] <- as.character(unlist(terms[single]))
  keys[!single] <- vapply(terms[!single], paste, "", collapse = ":")
  keys
}

# The names that an expression may look up among the columns.
names_used <- function(expr) {
  if (rlang::is_quosure(expr)) {
    expr <- rlang::quo_squash(expr)
  }
  if (!is.call(expr)) {
    return(if (is.symbol(expr)) as.character(expr))
  }
  if (rlang::is_call(expr, c("$", "[[")) && identical(expr[[2]], quote(.data))) {
    return(as.character(expr[[3]]))
  }
  parts <- if (rlang::is_call(expr, c("$", "@"))) list(expr[[2]]) else as.list(expr)[-1]
  if (rlang::is_call(expr, "+", n = 2)) {
    parts <- summands(expr)
  }
  unique(unlist(lapply(parts, names_used)))
}
