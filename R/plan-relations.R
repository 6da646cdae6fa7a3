# How columns with gaps relate to each other, before any is filled.

# Some variables as a matrix of standard scores with `NA` in the gaps, and the
# `owner` of each column. A nominal one has a column for each of its commonest classes.
standard_scores <- function(variables, numbers, most_classes = 30) {
  each <- function(variable) {
    scores <- do.call(cbind, variable$numbers)
    scores[variable$gaps, ] <- NA
    scores[is.infinite(scores)] <- NA
    if (is_nominal(variable$codec)) {
      common <- utils::head(order(-class_counts(variable)), most_classes)
      scores <- outer(scores[, 1], variable$codec$classes[common], "==")
    }
    trained <- if (length(variable$untrained)) {
      scores[-variable$untrained, , drop = FALSE]
    } else {
      scores
    }
    spread <- vapply(seq_len(ncol(scores)), function(j) stats::sd(trained[, j], TRUE), 0)
    by_column <- function(x) if (length(x) > 1) rep(x, each = nrow(scores)) else x
    (scores - by_column(colMeans(trained, TRUE))) / by_column(replace(spread, spread %in% 0, NA))
  }
  parts <- lapply(variables[numbers], each)
  list(scores = do.call(cbind, parts), owner = rep(numbers, vapply(parts, ncol, 0L)))
}

# Enough rows to judge correlations by, spread evenly through the training data.
judging_rows <- function(variable, most = 20000) {
  thin_out(seq_len(NROW(variable$column) - length(variable$untrained)), most)
}

# At most `most` elements, evenly spaced from the first to the last.
thin_out <- function(x, most) {
  if (length(x) > most) x[round(seq(1, length(x), length.out = most))] else x
}

# The correlation of each column of `a` with each of `b`, or with each other, over the rows that
# have both. Both are in standard scores. Matrix products are far faster than `cor()`'s pairs.
pairwise_correlation <- function(a, b = NULL) {
  correlate_filled(filled_scores(a), if (!is.null(b)) filled_scores(b))
}

# Scores with zero in their gaps, and which are `seen`, as numbers.
filled_scores <- function(x) {
  gaps <- is.na(x)
  x[gaps] <- 0
  list(values = x, squares = x * x, seen = 1 - gaps, whole = !any(gaps))
}

correlate_filled <- function(a, b = NULL) {
  # Sums of the columns of `x` over the rows that each column of `other` has.
  over <- function(x, other) {
    if (other$whole) matrix(colSums(x), ncol(x), ncol(other$seen)) else crossprod(x, other$seen)
  }
  pairs <- if (is.null(b)) crossprod(a$seen) else over(a$seen, b)
  moments <- function(x, other, pairs) {
    sums <- over(x$values, other)
    list(sums = sums, squares = over(x$squares, other) - sums^2 / pairs)
  }
  own <- moments(a, b %||% a, pairs)
  other <- lapply(if (is.null(b)) own else moments(b, a, t(pairs)), t)
  products <- crossprod(a$values, b$values) - own$sums * other$sums / pairs
  r <- products / sqrt(pmax(own$squares * other$squares, 1e-12))
  r[pairs < 10 | own$squares < 1e-6 | other$squares < 1e-6] <- 0
  list(r = r, pairs = pairs)
}

pairwise_relations <- function(variables, numbers) {
  standard <- standard_scores(variables, numbers)
  rows <- judging_rows(variables[[numbers[1]]])
  scores <- filled_scores(standard$scores[rows, , drop = FALSE])
  size <- nrow(standard$scores)
  missing <- vapply(
    variables[numbers],
    function(x) replace(numeric(size), x$gaps, 1)[rows],
    rows + 0
  )
  c(
    correlate_filled(scores),
    list(
      with_gaps = correlate_filled(scores, filled_scores(matrix(missing, length(rows))))$r,
      owner = standard$owner,
      numbers = numbers
    )
  )
}

choose_correlated <- function(relations, target, open, kept, rule) {
  r <- cbind(
    relations$r[, relations$owner == target],
    relations$with_gaps[, relations$numbers == target]
  )
  strength <- abs(r)[cbind(seq_len(nrow(r)), max.col(abs(r), "first"))]
  strongest <- order(-strength)
  chosen <- relations$owner[strongest[strength[strongest] >= rule$min_cor]]
  utils::head(intersect(chosen, open), rule$most)
}

# Forward selection by partial correlations. `basis` holds each column's
# correlation with the orthogonal parts of those that were entered.
choose_stepwise <- function(relations, target, open, kept, rule) {
  own <- relations$owner == target
  basis <- enter_columns(relations$r[, 0], relations, which(relations$owner %in% kept))
  chosen <- integer()
  while (length(chosen) < rule$most) {
    left <- 1 - rowSums(basis^2)
    partial <- relations$r[, own, drop = FALSE] - tcrossprod(basis, basis[own, , drop = FALSE])
    gain <- rowMeans(partial^2) / pmax(left, 0.01)
    rows <- relations$pairs[, which(own)[1]]
    lowers_bic <- gain * rows > mean(left[own]) * log(pmax(rows, 3))
    gain[!(relations$owner %in% setdiff(open, chosen) & lowers_bic)] <- -1
    if (max(gain) < rule$min_r2 || mean(left[own]) < 1e-4) {
      break
    }
    chosen <- c(chosen, relations$owner[which.max(gain)])
    basis <- enter_columns(basis, relations, which(relations$owner == chosen[length(chosen)]))
  }
  chosen
}

enter_columns <- function(basis, relations, columns) {
  for (j in columns) {
    partial <- relations$r[, j] - drop(basis %*% basis[j, ])
    # Pairwise correlations need not be consistent, so a small remainder is noise.
    if (partial[j] > 0.01) {
      basis <- cbind(basis, partial / sqrt(partial[j]))
    }
  }
  basis
}
