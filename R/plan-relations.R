# How columns with gaps relate to each other, before any is filled.

# Some `rows` of a variable as columns, with `NA` in the gaps. A nominal one has a column for each
# of its commonest classes.
related_columns <- function(variable, rows = NULL, most_classes = 30) {
  columns <- lapply(variable$numbers, blank_out, variable$gaps)
  columns <- if (is.null(rows)) columns else lapply(columns, `[`, rows)
  if (!is_nominal(variable$codec)) {
    return(columns)
  }
  common <- utils::head(order(-class_counts(variable)), most_classes)
  lapply(variable$codec$classes[common], function(class) as.double(columns[[1]] == class))
}

# Those columns of some variables, as a matrix of standard scores by the training data.
standard_scores <- function(variables) {
  each <- function(variable) {
    lapply(related_columns(variable), function(x) {
      x[is.infinite(x)] <- NA
      trained <- if (length(variable$untrained)) x[-variable$untrained] else x
      spread <- stats::sd(trained, TRUE)
      (x - mean(trained, na.rm = TRUE)) / if (spread %in% 0) NA else spread
    })
  }
  do.call(cbind, unlist(lapply(variables, each), recursive = FALSE))
}

# Enough rows to judge correlations by, spread evenly through the training data.
judging_rows <- function(variable, most = 20000) {
  thin_out(seq_len(NROW(variable$column) - length(variable$untrained)), most)
}

# At most `most` elements, evenly spaced from the first to the last.
thin_out <- function(x, most) {
  if (length(x) > most) x[round(seq(1, length(x), length.out = most))] else x
}

# The correlation `r` of each column in `a` with each in `b`, or with each other, over the `pairs`
# of values that both have. Each is a list of columns or matrices.
pairwise_correlation <- function(a, b = list()) {
  found <- from_rust(.Call(wrap__correlate_columns, a, b, NROW(a[[1]])))
  lapply(found, matrix, nrow = sum(vapply(a, NCOL, 0L)))
}

# Beside those, each column's `owner`, and its correlation with each variable's gaps.
pairwise_relations <- function(variables, numbers) {
  rows <- judging_rows(variables[[numbers[1]]])
  parts <- lapply(variables[numbers], related_columns, rows)
  columns <- unlist(parts, recursive = FALSE)
  is_gap <- function(x) as.double(replace(logical(NROW(x$column)), x$gaps, TRUE)[rows])
  c(
    pairwise_correlation(columns),
    list(
      with_gaps = pairwise_correlation(columns, lapply(variables[numbers], is_gap))$r,
      owner = rep(numbers, lengths(parts)),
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
