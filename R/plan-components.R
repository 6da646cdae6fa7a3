# Principal components in the place of auxiliary columns.

auxiliary_columns <- function(rule, narrowed, keep, columns) {
  named <- pick_columns(rule$auxiliary, columns, rule$label, optional = TRUE)
  auxiliary <- setdiff(if (length(named)) named else narrowed$dot, keep)
  auxiliary <- auxiliary[is.na(vapply(narrowed$variables[auxiliary], why_unused, ""))]
  if (length(auxiliary) == 0 || length(c(keep, named)) == 0) {
    refuse(
      "rule",
      c(
        "Components need auxiliary columns, and others to predict.",
        i = "Name the columns of the analysis in {.arg keep}, or the others in {.arg auxiliary}."
      )
    )
  }
  auxiliary
}

add_components <- function(narrowed, auxiliary, count, targets) {
  scores <- principal_components(narrowed$variables, auxiliary, count)
  number <- length(narrowed$variables) + 1L
  variable <- list(
    name = "components",
    role = "term",
    written = rlang::new_quosure(call("components")),
    inputs = auxiliary,
    sources = number,
    column = scores,
    gaps = integer()
  )
  narrowed$variables[[number]] <- with_codec(variable, scores, integer(), FALSE)
  narrowed$dot <- c(narrowed$dot, number)
  others <- function(allowed) setdiff(c(allowed %||% narrowed$dot, number), auxiliary)
  narrowed$allowed[targets] <- lapply(narrowed$allowed[targets], others)
  narrowed
}

# Axes come from the pairwise correlations. A row's scores are their expectation
# given its observed cells, in probabilistic PCA (Tipping and Bishop, 1999), found
# by filling its gaps from the scores in turn.
principal_components <- function(variables, numbers, count, rounds = 15) {
  scores <- standard_scores(variables[numbers])
  rows <- judging_rows(variables[[numbers[1]]])
  axes <- eigen(pairwise_correlation(list(scores[rows, , drop = FALSE]))$r, symmetric = TRUE)
  first <- seq_len(max(min(count, sum(axes$values > 1e-6)), 1))
  noise <- max(sum(axes$values[-first]) / max(ncol(scores) - length(first), 1), 0)
  loadings <- axes$vectors[, first, drop = FALSE]
  shrunk <- t(loadings) * (1 - noise / pmax(axes$values[first], 1e-6))
  gaps <- which(is.na(scores))
  scores[gaps] <- 0
  for (round in seq_len(if (length(gaps)) rounds else 0)) {
    scores[gaps] <- (scores %*% loadings %*% shrunk)[gaps]
  }
  `colnames<-`(scores %*% loadings, first)
}
