# What a follow-up's record says about a filter that is missing.

# What each row shows: an "answer" that only a row inside can have, the value of
# "otherwise", or "nothing".
record_kinds <- function(variable) {
  kinds <- c("answer", "otherwise")[1 + bare(variable$column) %in% variable$otherwise]
  replace(kinds, c(variable$gaps, variable$absent), "nothing")
}

# The likelihood of each row's record if it is inside the condition, and if
# outside. They come from the rows whose filter is observed.
#
# An empty cell tells nothing, unless rows outside are always or never recorded.
# Then it does, but only as far as a missing filter does not itself empty it.
record_odds <- function(record, inside, variables) {
  trained <- !seq_along(inside) %in% variables[[1]]$untrained
  kind <- match(record, c("answer", "otherwise", "nothing"))
  counts <- function(rows) tabulate(kind[which(rows & trained)], 3)
  within <- counts(inside)
  without <- counts(!inside) / max(sum(counts(!inside)), 1)
  odds <- list(inside = c(1, within[2] / max(sum(within[1:2]), 1), 1), outside = c(0, 1, 1))
  odds <- lapply(odds, `[`, kind)
  if (sum(without) > 0 && abs(without[3] - 0.5) > 0.45 && anyNA(inside)) {
    empty <- kind == 3
    x <- complete_scores(variables, trained)
    chance <- chance_of(empty, which(inside & trained), x)
    skipped <- share_skipped(empty, !is.na(inside) & trained, is.na(inside) & trained, x)
    emptied <- function(chance) pmax(skipped + (1 - skipped) * chance, 1e-3)
    odds$inside <- ifelse(empty, emptied(chance), odds$inside * pmax(1 - chance, 1e-3))
    odds$outside <- c(0, without[2] + (within[2] == 0), emptied(without[3]))[kind]
  }
  lapply(odds, `/`, pmax(odds$inside, odds$outside))
}

# An intercept, and the standard scores of the complete columns.
complete_scores <- function(variables, trained) {
  usable <- function(x) {
    !is.null(x) && x$role %in% c("observed", "impute") && is.na(x$unused) && !any(trained[x$gaps])
  }
  complete <- which(vapply(variables, usable, NA))
  x <- cbind(
    rep(1, length(trained)),
    if (length(complete)) standard_scores(variables[complete])
  )
  replace(x, is.na(x), 0)
}

# Every row's chance of an `event`, by a logit in some `rows` with ten cases to a predictor.
chance_of <- function(event, rows, x) {
  cases <- min(sum(event[rows]), sum(!event[rows]))
  if (cases < 10 || ncol(x) == 1) {
    return(rep(sum(event[rows]) / max(length(rows), 1), length(event)))
  }
  strength <- abs(crossprod(x[rows, -1, drop = FALSE], event[rows] - mean(event[rows])))
  x <- x[, c(1, 1 + utils::head(order(-strength), min(cases %/% 10, 10))), drop = FALSE]
  rows <- thin_out(rows, 20000)
  fit <- suppressWarnings(stats::glm.fit(x[rows, ], event[rows], family = stats::binomial()))
  stats::plogis(drop(x %*% replace(fit$coefficients, is.na(fit$coefficients), 0)))
}

# How often a missing filter empties the follow-up, from how much more often that
# is `empty` there. A difference within 2.5 standard errors is taken for chance.
share_skipped <- function(empty, observed, missing, x) {
  found <- mean(empty[missing])
  if (!isTRUE(found < 1)) {
    return(1)
  }
  expected <- mean(chance_of(empty, which(observed), x)[missing])
  error <- sqrt(expected * (1 - expected) * (1 / sum(observed) + 1 / sum(missing)))
  if (found - expected > 2.5 * error) (found - expected) / (1 - expected) else 0
}

# An answer can also need a missing filter to be inside its own condition.
# `numbers` are the columns with conditions, each after its filters.
pass_up_evidence <- function(variables, numbers) {
  for (number in rev(numbers)) {
    when <- variables[[number]]$controls$when
    for (parent in intersect(imputed_inputs(when, variables), numbers)) {
      rows <- variables[[parent]]$undecided
      rows <- rows[variables[[number]]$odds$outside[rows] == 0]
      rows <- rows[!could_hold(when, parent, rows, variables)]
      variables[[parent]]$odds$inside[rows] <- 1
      variables[[parent]]$odds$outside[rows] <- 0
    }
  }
  variables
}

# Whether a condition holds in some rows on either trial, with `parent` outside its own.
could_hold <- function(when, parent, rows, variables) {
  on_trial <- function(trial) {
    imputed <- function(number) {
      variable <- variables[[number]]
      column <- take_rows(trial_column(variable, trial, 2L * number + trial), rows)
      if (number == parent) fill_cells(column, seq_along(rows), variable$otherwise) else column
    }
    control_numbers(recompute(when, variables, rows, imputed), variables[[when]]) == 1
  }
  if (length(rows)) on_trial(1) | on_trial(2) else logical()
}
