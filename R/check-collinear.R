# The findings of `diagnose()` that concern collinearity, and the variance
# inflation factor of each variable: for a factor, that of its worst category.
collinear_findings <- function(plan) {
  used <- union(used_variables(plan), step_targets(plan$steps))
  variables <- plan$variables[sort(used)]
  # What is derived is collinear with its inputs by design.
  variables <- Filter(function(x) x$role %in% c("impute", "observed"), variables)
  columns <- lapply(variables, scaled_columns)
  owner <- rep(variable_names(variables), lengths(columns))
  if (length(unique(owner)) < 2) {
    return(list(findings = list(), vif = numeric()))
  }
  precision <- observed_precision(do.call(cbind, unlist(columns, recursive = FALSE)))
  vif <- vapply(split(diag(precision), factor(owner, unique(owner))), max, 0)
  vif[vif > 1e6] <- Inf
  list(findings = lapply(collinear_sets(precision, owner), set_finding, vif), vif = vif)
}

# The commonest category is the base, which keeps a factor's own indicators apart.
scaled_columns <- function(variable) {
  if (is.null(variable$codec$classes)) {
    return(lapply(variable$numbers, function(x) {
      x / max(abs(x), .Machine$double.xmin, na.rm = TRUE)
    }))
  }
  class_indicators(variable, which.max(class_counts(variable)))
}

# The inverse correlation matrix, whose diagonal is the inflation factors.
observed_precision <- function(x) {
  whole <- stats::complete.cases(x)
  exact <- sum(whole) >= 2 * ncol(x) + 10 || all(whole)
  r <- suppressWarnings(if (exact) stats::cor(x[whole, ]) else pairwise_correlation(list(x))$r)
  r[is.na(r)] <- 0
  diag(r) <- 1
  spectrum <- eigen(r, symmetric = TRUE)
  # Pairwise correlations need not agree with each other. How far they fall short
  # of that shows how small an eigenvalue they can establish.
  least <- max(-spectrum$values, if (nrow(x) <= ncol(x)) 0.1, 1e-10)
  precision <- spectrum$vectors %*% (t(spectrum$vectors) / pmax(spectrum$values, least))
  # A near copy needs only its own pair.
  inflation <- 1 / pmax(1 - r^2, 1e-10)
  copies <- r^2 > 0.9 & row(r) != col(r) & inflation > diag(precision)
  precision[copies] <- inflation[copies]
  diag(precision) <- pmax(diag(precision), apply(inflation * copies, 1, max))
  precision
}

# Each inflated column, with those that weigh most in predicting it. Sets that
# share a member are merged.
collinear_sets <- function(precision, owner) {
  sets <- list()
  for (j in which(diag(precision) > 10)) {
    weights <- abs(precision[j, ]) * (owner != owner[j])
    set <- unique(c(owner[j], owner[weights >= 0.2 * max(weights)]))
    linked <- vapply(sets, function(other) any(set %in% other), NA)
    sets <- c(sets[!linked], list(intersect(owner, c(set, unlist(sets[linked])))))
  }
  sets
}

set_finding <- function(set, vif) {
  set <- set[order(-vif[set])]
  factors <- ifelse(is.finite(vif[set]), count_of(round(vif[set])), "infinite")
  finding(
    "collinear",
    set[1],
    set[-1],
    vif[[set[1]]],
    sprintf(
      "These all but determine each other: %s.",
      some_of(sprintf("%s (VIF %s)", set, factors), 8)
    ),
    paste(
      "If one is computed from the others, use derive().",
      "A near copy is a good predictor, but of several auxiliary copies one is enough."
    )
  )
}
