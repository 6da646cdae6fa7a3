# Rows of a predictor matrix as the sides of formulas.

sum_of <- function(names) Reduce(plus, lapply(names, as.name))

left_side <- function(models, group) as.call(c(quote(c), as.list(names(models$methods)[group])))

# Splits columns into groups that have the same predictors, and the same entry in `by`.
alike <- function(models, numbers, by = character(nrow(models$codes))) {
  used <- models$codes[numbers, , drop = FALSE] != 0
  used[cbind(seq_along(numbers), numbers)] <- TRUE
  own <- ifelse(lengths(models$extras[numbers]) > 0, numbers, 0L)
  keys <- vctrs::new_data_frame(list(used = used, by = unname(by[numbers]), own = own))
  unname(split(numbers, vctrs::vec_group_id(keys)))
}

# The predictors that any column of a group has.
allowed_terms <- function(models, group) {
  used <- colSums(models$codes[group, , drop = FALSE] != 0) > 0
  Reduce(plus, unlist(models$extras[group]), defaults_among(models, used, group))
}

# The default predictors among the `used` columns. Naming those outright would bring in what `.`
# leaves out, such as a passive column that is computed from the one being imputed. Of the two ways
# to write this, the shorter is the faster to read.
defaults_among <- function(models, used, own) {
  names <- names(models$methods)
  others <- !replace(used, own, TRUE)
  without <- function(terms) call("-", quote(.), call("(", terms))
  if (!any(others)) {
    quote(.)
  } else if (length(own) == 1 && !any(used[-own])) {
    1
  } else if (mean(others) < 0.5 || models$selects) {
    without(sum_of(names[others]))
  } else {
    without(without(sum_of(names[!others])))
  }
}

with_dot <- function(expr, terms) {
  if (identical(terms, quote(.))) {
    return(expr)
  }
  do.call(substitute, list(expr, list(. = call("(", terms))))
}
